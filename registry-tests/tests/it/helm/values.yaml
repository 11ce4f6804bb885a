word: hello
blank: ""
count: 3
big: 2500000
half: 0.5
flag: true
nothing: null
lines: "one\n  two\n\nthree\n"
long: a rather long line of plain words which a YAML writer has to fold somewhere, because it runs past eighty columns
list: [b, a, 2, null, b, {k: v}, [1]]
words: [pear, apple, fig]
none: []
map: {b10: 1, b2: "yes", B: 0.5, _x: "a\nb", nested: {deep: [{name: x, port: 80}, {name: "1e3"}], empty: {}}}
other: {b2: "", B: 0, extra: false, nested: {deep: [], more: "<&>"}}
