#ENC[AES256_GCM,data:6OVt9cjNxLg4JUsRPAqTuICfpWA=,iv:Zc/L4/Diy/vYS7ld7FovRsXKOcRTlnOT6vylpyotX3A=,tag:gkD/aaxp4u9yjuH3uFLFww==,type:comment]
database:
    password: ENC[AES256_GCM,data:/AY7nLp3MGcAgUcsPg==,iv:aeM+8vLlb6xZm1xBCcvwiby8r+BcjY4vXH1bW44PD9c=,tag:WvY5C1t++9CKTSnDyc7KGw==,type:str] #ENC[AES256_GCM,data:0QNdMSlncNXdDsMBlih95g==,iv:6Qj6rji9zSydKNRAr+sx2T4OcQ6NJ4E6LfZjTIICfCE=,tag:A9+brCcbSxf9Ch4IBeSr8A==,type:comment]
    port: ENC[AES256_GCM,data:i88uCA==,iv:6Lzg4RKe/jis31v5HhKtS6Z0wofkyuBFCdkEDgnOSj4=,tag:TtKmHiCquIgf5itZaNoBLA==,type:int]
    ratio: ENC[AES256_GCM,data:mUcaSA==,iv:/i911rPgro9fsABZ5O8xWQVgvf30n9REAbgNlnultX0=,tag:7QuwUxByFL6hmX69Bj2cIw==,type:float]
    tls: ENC[AES256_GCM,data:bSwEwA==,iv:jocfb1csiE/8jYSWC2JEcZrPsQ62+YFKou1/uvPCFac=,tag:ilK5MHz9Gms8Y76+6gftrA==,type:bool]
    since: ENC[AES256_GCM,data:tluPNC87Vkox64ySgyT3Jnt3TBA=,iv:LQy83N/uwERxIxd6X6veR72oU4J2GlIT9JSpYHudiTc=,tag:f5ISCrDt11RV9a5G4WC9nQ==,type:time]
    word: ENC[AES256_GCM,data:AlnP,iv:HHqZKFpRVE2N2fbr42mKFSZaKdKyt93wK3gYA9CFgDQ=,tag:60BiaUmD0XbfkFkNarRTNg==,type:str]
    nothing: null
    empty: ""
    certificate: ENC[AES256_GCM,data:nS1KZDLnzHl+iQnVT0ewuow1eOD6IVvNDClyBtxFOw==,iv:Iu1U87XgyQmfulF5sMzzOSB8hZSjs/j01oTmuGo+8vU=,tag:DP0qQEfBNl5m/t99t70m1Q==,type:str]
hosts:
    - ENC[AES256_GCM,data:hWKd+XyhcPo4xKmu8A==,iv:mqLoCwVASrolMj/KLhVNWuiDQiSVSh3iPyS7T3f9gWA=,tag:BpH285FLGCLF5QELRDSx5g==,type:comment]
    - ENC[AES256_GCM,data:E+VE9S3GS2XEFb/1stK5lWA=,iv:YAbDQDGcJV7yS0Xty39rQSKkrt7ThEpzO/tgyxkmGMs=,tag:4hPecLHTveboSwotHJg74g==,type:str]
    - name: ENC[AES256_GCM,data:cWwAgKCwionmxQgf8jK3Vw==,iv:DUaBhhPxYgVVEaRwi4PP9zMg796uI6l9kd6H3TVFmeM=,tag:IHMqeM/HV3MXWNN7a54Qhw==,type:str]
      tags: []
    - - ENC[AES256_GCM,data:PpLP0goP,iv:DRNXFnzTXT23bUcZ0ZQLndPN1FZDrl901WkPJ12zkME=,tag:hECiXApPIa8RrQ6Bu3QDsg==,type:str]
public_unencrypted:
    region: north
    replicas: 3
    weight: 1.5
    ready: false
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBDOHhISkNJd1JmU1FIaUdQ
            WlhDbEhFWSs4RncvMGgzTE5sSE51bSt4RFFRCkN1VzVFYlAzSzhFUVQ2cDc2Y3Yx
            eERoRnZVRWtUKzVycUdxNHdudC9wR00KLS0tIDlPdVZmdjIvN0xoTkp0c1FuWVlx
            cTVQK1lKU3JUMzdoY3JGaFozNlM5emMK8cxqHYj+cSkhZ2NNY/t8RcowulXZY5me
            PZbg+r9TZDDM6RraTooKzh5WwAJN5vCHA7s5qA0N7ZEwujnZOnMGtQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1yvrhsk99huaj03q3u76gkw7jz7wgchznl82kn0f7ggsrly0hv3csehfxzr
    lastmodified: "2026-12-31T06:02:25Z"
    mac: ENC[AES256_GCM,data:Y7VsWgG7R6HK1WTTiTo8vB0C2NqGvahs5RAO3ouDREFp9pGahvDqfurUOpYMyYxykPZdrpGKCkJK5RwthDu3/lgRKA7gTM0rfqmU3701U9OM5/fAaV2RuKS6A4r9TLbjLOpNaB5Cd3FYtIhhC567oni3Zf1ArP0VrLAMkwT3a98=,iv:B+yogqvYrJ6fX0h5GaxC/jp3QJw4qPh9mPemZXCImuk=,tag:JHndrJO5Jd/k2Q67XOVWjw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
