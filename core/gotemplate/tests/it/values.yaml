{big: 2500000, "n": 3, word: hi, list: [1, a, null], map: {b10: 1, b2: "yes", B: 0.5, _x: "a\nb"}}
