password: ENC[AES256_GCM,data:4NUNp/5ZYiI920V9B+g7XC8PK8PG37zg,iv:aTTISa4P/tauzPW+l270SQwY2O1V1h3P1r+A3rBtxlo=,tag:bD2ZUF/vvnIcjJJSPcK2VA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBMN3RhSlhLQUFIM0dGNDhY
            ZWlQcWdYa2dOcnI3ekZjTXZuZm4rNmpYYkE0Cm5OV0NVem11NCtNYUZLUlJ5dmpO
            dDV5WlVIQVR3ZE04eDRuZVJYWHl6bkkKLS0tIDBURW5DOGRzaTVjd2tsM0t0dW8r
            UWZJMHZHbXlMRng0TDdkdkpOWnphMjQKBbADS5YVTT1wQkJgZtZUvrAOGeuQN4by
            q8aBfMjQOkKNX1EAiPkEu46zjNW10eOENeNCTcQ5DXBum7tFgkYRIA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1s88tmy4v7ysrup07zsg2cx52dsqg835dkw5wqyt8a5k0qjdu8sdqndmeut
    lastmodified: "2026-12-31T07:06:48Z"
    mac: ENC[AES256_GCM,data:q+L/oyzTiD6LFbx303EfwOg2+H9ISFxq1JqCCZnfppJaSPIVIbtKla+dgTMPDm67b/vzTRXckqcg8Jw4/gCVqyL3eFXQcNjTdy3JPzStbm8gKFN0oV9RwcqUE3GZ8wcZKGWxDi2Lr9ijpP/HLOnnVSWRT9vwS3jI8fRkE5zRLp8=,iv:g1WapgLk18SpZBuiZwtJuybtRbkKOOpioK/IBm091OQ=,tag:O0hCNHeUVqEXeAJcVuKvwA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
