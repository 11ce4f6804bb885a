# About the database.
database:
    password: ENC[AES256_GCM,data:xogH4da4B12ErB4Xow==,iv:l9uYNSuRxo69uO8QI+uzezmVoXDJHXyPu/C4g9T/CTE=,tag:oG4OACxLTzIT5KQK4kh5QA==,type:str] # Rotated yearly.
    port: 5432
    ratio: 0.25
    tls: true
    since: 2001-01-01T00:00:00Z
    word: "yes"
    nothing: null
    empty: ""
    certificate: |
        first "line"
        zweite Zeile: ü\
hosts:
    # The primary.
    - alpha.example.com
    - name: beta.example.com
      tags: []
    - - nested
public_unencrypted:
    region: north
    replicas: 3
    weight: 1.5
    ready: false
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBlbUFUSkpvVTJrTER2dXNL
            RDl2cmd0ZGhRc0loaVl1NElXNlBneElwWldjCkxZZG0xaURrdm5KUVl0OHV2WVNQ
            YWV2ZDJNUWdXbWdOWC90Z09HcGVXMUUKLS0tIHJkTlJ6ZytxV0hLTzU1UldGZGpj
            T0dvOEF3OVg0S21aTnNWMU1qOE1wWVkKC36S3oAkJKxXpScUsdH8Zeojd/uFGlAx
            S3/RWCCMTbO6l8uKqBXkGBn0OEiPkR9OQe/3tunv6h+rtcp+HaM7Xg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1yvrhsk99huaj03q3u76gkw7jz7wgchznl82kn0f7ggsrly0hv3csehfxzr
    encrypted_regex: ^password$
    lastmodified: "2026-12-31T06:02:25Z"
    mac: ENC[AES256_GCM,data:xOiAhPRjcOqs1E4ilTw9OWiDfwDNGEtzkV66OzRPEJ4AcLi4JIbHpSrk8Md7/gBGNFZDJGkR9O5DGXNCW1aVGEjvn+DQGvWQVlozpWHznQGdiOf6m7F/BKA2XvivYEaYoPdhyBcRmAgnewS0IVtUFCi12oaOF1gqC3wL+pOZoTQ=,iv:DOz3vk7sGC1Gmujn+XZ63pAbKESvSNFiLY/0IE1zxk8=,tag:roSViSIJS3mnWGNu3EUqsw==,type:str]
    version: 3.13.1
