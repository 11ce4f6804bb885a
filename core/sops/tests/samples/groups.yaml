#ENC[AES256_GCM,data:jqcBz+Z9ykqjPQe3tQF7PPyzxY0=,iv:ZXGyktDXfHj8H7ZQHjr8gS2cqElAsUBbjh/vSEdoxJA=,tag:gw64lHTNMc/CU03fTG29Tw==,type:comment]
database:
    password: ENC[AES256_GCM,data:+/qpCWJaoSc5ATk5iQ==,iv:ug9/6GRy7/YYIAeSgVml+YhyspP5m7a5bpAfH27qfYg=,tag:XvDbe0PhUmB6JZj6JUFWnA==,type:str] #ENC[AES256_GCM,data:mo4YOhxlGpkQwuoICX3AeA==,iv:oJATyS0OZ+Nmb6Mr6elv9hQo+J8+1k5e8Jyo82wTN8k=,tag:ohsX8pgROlru3IeVobNd5g==,type:comment]
    port: ENC[AES256_GCM,data:lz288g==,iv:zPG5gbNzRDzd+t2kc2xdGsHKvYYxfPF0fbyLI2MJW4Y=,tag:KjRXv7v5V3fQkT/OLHLXvg==,type:int]
    ratio: ENC[AES256_GCM,data:Edx9vg==,iv:lD+NBBWoowSVm0HENcpH6NQMr9lByknerGjnFZbPrRI=,tag:F72VNLH7cAM1X99NVEwqTA==,type:float]
    tls: ENC[AES256_GCM,data:uy5pdg==,iv:62ZK41LvXpQTwGXdACzL1QX8gJ+PbLY3T6RdJ/31FUc=,tag:GpyaEeknARQfx32cTG0Mkw==,type:bool]
    since: ENC[AES256_GCM,data:gEL+aR862cwS9MLIeKVMroT0cig=,iv:peOrGT7miA4BH59CMvduknuJWS1niyApO+I+lPICH74=,tag:yZGck+hA1XACwfrXgpVXSQ==,type:time]
    word: ENC[AES256_GCM,data:0hu6,iv:8rp+hmlARqjJKlchhs7HgHOxkde7Skyk5pEqCBop27I=,tag:GT8pyoLGnlZWekYD3AFsSA==,type:str]
    nothing: null
    empty: ""
    certificate: ENC[AES256_GCM,data:/MtcYCgNLT+frv1T2uY1VDgcsW4o/XNBaxRTUCvopQ==,iv:lir/hTyM6/nTiYZiVOzkKb6py/zPD02cZNszByxO5Zg=,tag:uqVzqDuGfJgz6hUsc9zZeQ==,type:str]
hosts:
    - ENC[AES256_GCM,data:QY35pyx3WxzBPI8h8w==,iv:71KboWadiwyGIICfC8XsE7ObcA70iBfsos1ubW8ukRQ=,tag:CaYmTFu2utbqdhQr48U2MQ==,type:comment]
    - ENC[AES256_GCM,data:HS4KqpC/sohUW0NxJbBn8ec=,iv:inp47vfBIjxAy5w2Qt1LqaMRHiN2KVfPEl9EO1MzORM=,tag:MJsoHajbeCqKgnBP0KAsQA==,type:str]
    - name: ENC[AES256_GCM,data:d2lVOlfNj5I2X1CiR774LA==,iv:lb8BULuHpujaDdwABbGNABGtNL6zOM4UlfZVkBakXpI=,tag:iixDn6SCtuL7UIljwj7BWQ==,type:str]
      tags: []
    - - ENC[AES256_GCM,data:R2zKtYr0,iv:6Pu9pniUTC7xPj6b0dCgohKbLOETD/j0UUZudua9VqE=,tag:bi3kAUuMvTjFFXhsDXiRmQ==,type:str]
public_unencrypted:
    region: north
    replicas: 3
    weight: 1.5
    ready: false
sops:
    key_groups:
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBaZmlzTWEwRUM3OW91dU9h
                eGdqSDlJR1dsb1VvS0tCYUZkQzU3MGozbmgwCldQSWRVQnE0SUt2TVpyL283OUxX
                UGFOTVFUam5QRnQ5ZEFpUkREVDE3ZEkKLS0tIDRiUW1IcjhtRXdMVlk3TnVQMHVi
                MzA5VEMyWER1bFBWNEtTa3grSUppRWMKNsNj6dfKrfLJDJsftUS6le2eQwqBib/B
                1Uy8s+inGyne8/km9bVEBxm4Iw13Tenwtwjo3mkhTaCjI6GonvOVFEk=
                -----END AGE ENCRYPTED FILE-----
              recipient: age1z84gt9kkukrs34sp2c2p4t77t0dcfs2rc5279k64vwtsclyu0dmqtdsvy7
          hc_vault: []
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBYb2Zsa1hZZThPbFgrL1Fk
                MnRxQlJzbmNyaHRoNkQ1ZXpkalFjQ0x2N1VBCkkyNDFxb29XZ3BqaDJYaHBOclcz
                cktWbzNILzBpRkRPRml6Z2VmbHBkRHMKLS0tIGZoVGIrUmdQQ0w4ajYyV25uWU9a
                ZlNpcU1BQ1Z6ZE03Ull6R01yQnlqS2MK2o+SCmU0USBKbsiDIFb+LRmTSpJpDI2c
                E/DZaiZi9kpikXCmPioFZe4A1DST0AVD+JoIZyb3FOXTBm9UUgJdwYY=
                -----END AGE ENCRYPTED FILE-----
              recipient: age1yvrhsk99huaj03q3u76gkw7jz7wgchznl82kn0f7ggsrly0hv3csehfxzr
          hc_vault: []
        - age:
            - enc: |
                -----BEGIN AGE ENCRYPTED FILE-----
                YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBCN015V0gxN2NjMlIvRzY1
                RFk5b3JEb0kzS2U2elZkRklOeWdIcjdrcFhzCmpoMitJYUhnSjhOSWFkWXRFeVlC
                aThXSnVtbElQbllXd0R5RkpvNWJNY1UKLS0tIGU5b1ZXVFFzT0lwUkZ2SUdTNVoy
                WlBSOUYwNTdwaGw0c1BydUJSeE5TdXcKIBk42UKUvtyo+059dOgIJnYbCh4H9vBz
                GPy1QTis4aYq5QbASVaspEoLCcYSLXH9vy2gtjfQbdY7zsPnmZdLvIU=
                -----END AGE ENCRYPTED FILE-----
              recipient: age1r70qzhyuyvs4428gux4ydpsve9m0a96h89sdeksv2t2cw75xlu6stu9r9d
          hc_vault: []
    lastmodified: "2026-12-31T06:02:25Z"
    mac: ENC[AES256_GCM,data:bWbmSEqud3Hu7bTMlPu6GY+bAuVN+N2IfICW2ORDJCSAYuhfUltx+gjPlL80U4D8IDFNlCh73zabEZgjJV1iSEfCRUB/0e+7Zbn9AEqr1pE2ZhFVjOevu43U7ZRe/6u3j0bpx5TrC0sf8bmfHzjDbSiTnayWXOVDjaIQTnEffjo=,iv:wV2xsxqgRNyqEjqgHqRvI9dSGS6L72yR/i5kFLCHSgM=,tag:6Xwx02vlezJujM7OB/+YUg==,type:str]
    shamir_threshold: 2
    unencrypted_suffix: _unencrypted
    version: 3.13.1
