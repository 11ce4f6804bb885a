#ENC[AES256_GCM,data:hfgh1JMn028d65oBEEV4dsYOw6vwWBfEHl18I+rQpC5D,iv:iDsOoD1a1FAXdILKQkHzNGkflfxbffcOoWlszyuIqfM=,tag:9SqjqwRNGIjDL8rroXTtUA==,type:comment]
#ENC[AES256_GCM,data:bwKFRFc9MFoUVduLUT3C1y+Zq3IGPb83Hr1xExk=,iv:Fl8BgDByuK+KU4urqLgKCqhRI4R9jCs438D7qzsZj2o=,tag:/ZGQI+8saRzgJB8+8cdcxA==,type:comment]
#ENC[AES256_GCM,data:vbXz4ARjH02MrE8xTMR9iFvoX+564TETrrXMTBdc,iv:gbvbKQe6NCFcD3xMh0Xd+v1mjLai+n3h1pln54xvtB4=,tag:9Ap8zNKpH6ljChVOGcj3jA==,type:comment]
data:
    list:
        - ENC[AES256_GCM,data:VtunaApcngIp7knHFVQU,iv:nS1TFiAUEJAQYFy1vw2dvIV6CTPPiRf/mhRJrQGgBEk=,tag:aHv+LpIkgFNzhsfBj1VLbg==,type:comment]
        - ENC[AES256_GCM,data:0EyhKNbW3VeC7Wog,iv:x0z71KntVg+No0vZ4j5SnJJ07V5MS34P8BtEK6MONnY=,tag:LfapLcwh6KpG6wgNGU4pvw==,type:str]
#ENC[AES256_GCM,data:t5IL/qfNemm0g9SqvrJoJJX5o/dQdUjozxJC+cA=,iv:fJk+T4/wqCVLkc0P2gqaq+E+7skZ+jteWttmN2VzJEo=,tag:iVDAJlWNoKwLIi6Ne36QpQ==,type:comment]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB1U0EwTVYwVlBoVnRCT0Y5
            TjE2VE9IWjJEakM2cUNBNzNRWC9TSjBPK3dRCis1WkpuaWFHU0VzYll4TzJCaEMv
            SVdsa0thQTJORjJFOW5VRUlVbHl1c0EKLS0tIGNScEVQeFRMaVV1N2tCQlpNNTVl
            MjdTS0swMXk2cmt1L1RtNG03ejd3UEEKT/T9He37vtL3ZwoGgCtk99XgDrdvzJFL
            1n4Us1mrOsdid/opNVX24fgoOk8HJtJQwXQwTJsCorv+JBPvC/ZUSg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1yvrhsk99huaj03q3u76gkw7jz7wgchznl82kn0f7ggsrly0hv3csehfxzr
    lastmodified: "2026-12-31T06:02:25Z"
    mac: ENC[AES256_GCM,data:m0L4COelU4/kDFaVxjCu2zkKI12WdsLuOWFIGwJcdmGwS7NKEaIJGxhCbcENddUgPIXyE1D4fZmtDbfrZq2vR9mBB/PK0ihk+Odo2eb58ZcoKYPqtKTxAUkSPkFueDb8hF5TPt/JhmfXFAif4/R3hfmVMi+IyaLL1chOB0dVNPc=,iv:4UVqzFe8ySGHNSAgSDH7YyBIb+U5GBfxcU/4Y/E22ME=,tag:HrLDWa+qIvjSR66WWs4nmw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
---
second: ENC[AES256_GCM,data:2c+Bz1FwmI06cHtJvQ==,iv:445bwlanhLPKJny47kIWfu/sF8p3TBxWEgpJYXZjdbo=,tag:Bnuvh0id14IoTts1iGaaFQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB1U0EwTVYwVlBoVnRCT0Y5
            TjE2VE9IWjJEakM2cUNBNzNRWC9TSjBPK3dRCis1WkpuaWFHU0VzYll4TzJCaEMv
            SVdsa0thQTJORjJFOW5VRUlVbHl1c0EKLS0tIGNScEVQeFRMaVV1N2tCQlpNNTVl
            MjdTS0swMXk2cmt1L1RtNG03ejd3UEEKT/T9He37vtL3ZwoGgCtk99XgDrdvzJFL
            1n4Us1mrOsdid/opNVX24fgoOk8HJtJQwXQwTJsCorv+JBPvC/ZUSg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1yvrhsk99huaj03q3u76gkw7jz7wgchznl82kn0f7ggsrly0hv3csehfxzr
    lastmodified: "2026-12-31T06:02:25Z"
    mac: ENC[AES256_GCM,data:m0L4COelU4/kDFaVxjCu2zkKI12WdsLuOWFIGwJcdmGwS7NKEaIJGxhCbcENddUgPIXyE1D4fZmtDbfrZq2vR9mBB/PK0ihk+Odo2eb58ZcoKYPqtKTxAUkSPkFueDb8hF5TPt/JhmfXFAif4/R3hfmVMi+IyaLL1chOB0dVNPc=,iv:4UVqzFe8ySGHNSAgSDH7YyBIb+U5GBfxcU/4Y/E22ME=,tag:HrLDWa+qIvjSR66WWs4nmw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
