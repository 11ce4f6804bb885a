password: ENC[AES256_GCM,data:Tfvx0nMHcrDMCzr3hYwbTt17WDtw,iv:pb1NPyjwdOI4wqFtN75wExfcfGRRKCzSpfhltGwno/8=,tag:wBFPVeljiXsrcmtVoEOt9w==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBGN3Z6a01lN0tFZlVadGUw
            eCtYZTNTWllXeDBIZzZmbC9mZWZ5Z3lHZXdzCjhwSWpLU1BGQXh0WXRrWXhuWE94
            WWJYNEF5K3E2a1BodmR5RjFPUFVjTmcKLS0tIHdzMStqWXpUc3FWRG9yUDBJalpH
            Mk1UR2Z1VDZ5cTZyTUVZT0EyL1YybncK7cYpQsaMD3RjwT6Ehglre8rFIvPblPbH
            Pqe+g1upbmO+flXYVG6LqPoLgxZqiVLQtrbwac457AqAqw9/KRA0qg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1s88tmy4v7ysrup07zsg2cx52dsqg835dkw5wqyt8a5k0qjdu8sdqndmeut
    lastmodified: "2026-12-31T07:06:48Z"
    mac: ENC[AES256_GCM,data:HGZQ1V00PV729uQ6z10CXnaLzQ4AL6uZc9yrqqsSwWqj0Blo/2ErX1RltVn+bD4JGBGqeSh77PfKT79biepjZOa7NSwoCShVtG4gP+LjSwZ3cND0TwCHVIyjITdx+pPaaKHzZ/RsPIrNzG2jGp+Rg/KOSpoZ2D7Y1KNpaVrsJwg=,iv:eJMBXQQifewG3z1rO+CuCf548PAxCWCztTDo38d5N1A=,tag:VT+snAUpqCexfnz6vyNxJA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
