#ENC[AES256_GCM,data:kSfN2H54GHEnh3xQs1U2fmBm3ZA=,iv:nkvNoFonkhxYdyU5/kWPelo7apKr5xqyDBlDw/kF/Wk=,tag:rmGfx8XnTYsZgTT/zveKYg==,type:comment]
database:
    password: ENC[AES256_GCM,data:liFWkZsACtVsgRkL/g==,iv:RN7vqfpZHhU5yHex7BqdswSyOzlhVL6QsMU6mdMmTBI=,tag:YUdOlNUfkCY8p1Y9bGY7Ng==,type:str] #ENC[AES256_GCM,data:bOP8ZWD8/Uhe0Zj7SHZRgQ==,iv:symC4ZsN9J2MIH0tVQO/v/vVtUwCvNbwJk5H1GPmc8g=,tag:4LKtm+IPCtTHwkDQejqEuA==,type:comment]
    port: ENC[AES256_GCM,data:pEhONQ==,iv:Gc7NhwOt2OfrP6P0tdKFcsLKRHXle+OE4Q8DffsoyHI=,tag:hyrA3t1r6Gr3RT6zYASesw==,type:int]
    ratio: ENC[AES256_GCM,data:A9Hkig==,iv:KPSrE0e3v1FAv9KiJ2rF3ogVEjgj79KwAA8FAuIGVQE=,tag:CR84aiCISXUUqgZ2WTyHAw==,type:float]
    tls: ENC[AES256_GCM,data:n9Gs6Q==,iv:77nU2Y+Lab1kwfkAzrd5Gp7TVuHP+op5EoBw3Ow21kw=,tag:xRPtm6fzDfoZ+LcTjAnycA==,type:bool]
    since: ENC[AES256_GCM,data:3vWKgs639+xp3qEKZMLfZDsT6zI=,iv:18JCN+xRCwv174gtUu/tC9uNMl+YUfqgwDglGgyl1cQ=,tag:ug8OJiLWKVE8L6HyAGjdmQ==,type:time]
    word: ENC[AES256_GCM,data:9AG1,iv:2DKh3mJp9Z0chdAZeiDkyIC09DeJVolXFlcrkBQNwcs=,tag:F2GlQzPzf6+2CY7MtkXR5w==,type:str]
    nothing: null
    empty: ""
    certificate: ENC[AES256_GCM,data:1WiWe+w39yJ402+RP5dIu1wivgnq8iHt+oE8Mp7cCw==,iv:0FVvtZy33LlpzHsOZI+Imgy4EucRBGM4ljJ4zBTxQvw=,tag:YJ0lUIXgeVsX92VCC21+1A==,type:str]
hosts:
    - ENC[AES256_GCM,data:hBq8OPOxuU7STP1iKA==,iv:SSd2gjx6e7K+Bck8GPau8seqOoPonDD20LAeoooVago=,tag:0rB5FhqMYKb6C+lIXZcwmw==,type:comment]
    - ENC[AES256_GCM,data:LDvVKjI+rbH2sjBMkXqU6dU=,iv:r3gm5rYDDO/R6YsQ/bLA2FtBNlAV9sb512WxOnFlfg0=,tag:AHb+Dk7H4R7jJFtyq22ebA==,type:str]
    - name: ENC[AES256_GCM,data:K09aS/a9X3pfkBlOeM8u7A==,iv:bsvUNpvzG4BLzCOtXMFx3dDnXTJ05f2P9rV5m0a+sqg=,tag:Ve4Q4jLB6mPkioQA9htJxA==,type:str]
      tags: []
    - - ENC[AES256_GCM,data:Q4vWNMyB,iv:2tNFeoYuI7ew75iGy8Q2yWkf3ulw5MOsaN0ZTaznKq0=,tag:9phBDq5hxKRpnUXOWfzZew==,type:str]
public_unencrypted:
    region: north
    replicas: 3
    weight: 1.5
    ready: false
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBHaVVtenlicjk3WGsvNi9S
            QkI2eTRTY1ZxVG5LYVZVRkFvTzJmdTZ3NUQwCnFUMjJaVWJaQ2hKMm0wMVVTR2pW
            Y1F4TXl6S1hlRTZXSDNvNDlwZDN4YVkKLS0tIEx1SnR2OW5VUkYvNVJ5dTJiKzhN
            VTcyVCtOVmdJbDRSdjZ6bGQrVEtlTkUKSXJzgqjbolaIxJuPIbNtzK0s8wqsj2Hj
            UAlftpc8WhvIbRdATNK/P2BtFm6orrRU7i6Vbg/aGM5KqL4k0hHmVA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1yvrhsk99huaj03q3u76gkw7jz7wgchznl82kn0f7ggsrly0hv3csehfxzr
    lastmodified: "2026-12-31T06:02:25Z"
    mac: ENC[AES256_GCM,data:d3RwwQgi70/Bc95Si+uqt59Rih/Jpk5MO6gs+pmqyOgPBE9P4IyOxfCvemuakaz6O1D/TlAo3ouxjtorl4GgwLCVgwRAZBmSz7Va1Fw0RNiV85JJLwNqq8bfUdVdOlFrs6wFl1/i5VLd8XmLt5sAAaENoVHJ4ski3VYYPNDuolI=,iv:ssmEfi3YLxfIJ2UZ2D4AAK+d0bYjDIsEqMPOts6v6rs=,tag:kjVNCY+tnlUjsyACdt+GPQ==,type:str]
    mac_only_encrypted: true
    unencrypted_suffix: _unencrypted
    version: 3.13.1
