# About the database.
database:
    password: correct-horse # Rotated yearly.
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
    - ENC[AES256_GCM,data:BXlvQv+2A7htO9piC1FAENo=,iv:Xy0pxFjkRAqnLs4Yq0+E8jYsdWnPdYGruxrc94NB8Vo=,tag:+eGe9g4DTDdxjhqilwH2GA==,type:str]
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
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBtdkUwTU9PY2dtS0NoVllr
            OU1BSGxFWTZMenhJeVd3NnBCVEt2RGphaHo4Ci9Zb3gwK0puRVp3YzVZTUw0Q2pM
            K292Ti9OSWZEMEpUaDlXSEM4bCtRWlEKLS0tIFJXQmVBR3RxYzFaSWFqS3ROYStD
            bDNVdDVoUHc2Q205blpkWmREc2U4OHMKy264HselX5b649Y1Ri/Rw/IWfNLc/dDY
            3Qi+Q49TQPz5mxunSgcLZJpoa96jOcDmmoEUcVZfi3glJf1AwWT6DA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1yvrhsk99huaj03q3u76gkw7jz7wgchznl82kn0f7ggsrly0hv3csehfxzr
    encrypted_comment_regex: primary
    lastmodified: "2026-12-31T06:02:25Z"
    mac: ENC[AES256_GCM,data:dvaKPtEAmRpzpaAbKeonr9bcNayqyMaOHHvANaxrhhaOMAaPVbXN7knPRGCwt1eHqMgryFz4odjrfZHSJzlI2E+VkMnG0lvzqSlWcer7bqMbgETkOizBGEPylihwQqUT/I6YJvrT8QIq6vByQl7h6X2mc5F4qGrgrtQ5Ssxk2F0=,iv:OKWDdT73DlrRjz3G7Pzj5ecjYtTmr4nYv5bX4jkJ3nU=,tag:1PbN0mP8HTPJGkpAZ2vkIA==,type:str]
    version: 3.13.1
