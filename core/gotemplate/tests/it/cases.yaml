# Templates, and what Helm 4.2 makes of them with values.yaml. A null output means that it fails.
- template: 'a {{- " b " -}} c{{/* x */}} {{- /* y */ -}} d'
  output: "a b cd"
- template: '{{ 1 }} {{ -0x10 }} {{ 1e3 }} {{ 1.5 }} {{ ''a'' }} {{ 1_000 }} {{ 017 }} {{ `a\n` }} {{ "\u00e9\x41" }}'
  output: "1 -16 1000 1.5 97 1000 15 a\\n éA"
- template: '{{ .Values.big }} {{ .Values.big | int }} {{ .Values.n }} {{ .Values.list }} {{ .Values.map }}'
  output: "2.5e+06 2500000 3 [1 a <nil>] map[B:0.5 _x:a\nb b10:1 b2:yes]"
- template: '[{{ .Values.absent }}] [{{ (.Values.absent).x }}] [{{ .Values.absent | quote }}] {{ .Values.absent | toString }}'
  output: "[] [] [] <nil>"
- template: '{{ .Values.absent.x }}'
  output: null
- template: '{{ .Values.word.x }}'
  output: null
- template: '{{ $x := .Values.absent }}[{{ $x.y }}]'
  output: "[]"
- template: '{{ if 0 }}a{{ else if "" }}b{{ else }}c{{ end }}{{ with 0 }}a{{ else with 2 }}{{ . }}{{ end }}'
  output: "c2"
- template: '{{ range $k, $v := .Values.map }}{{ $k }}={{ $v }},{{ end }}{{ range list }}a{{ else }}none{{ end }}'
  output: "B=0.5,_x=a\nb,b10=1,b2=yes,none"
- template: '{{ range 6 }}{{ if eq . 1 }}{{ continue }}{{ end }}{{ if eq . 4 }}{{ break }}{{ end }}{{ . }}{{ end }}'
  output: "023"
- template: '{{ $x := 1 }}{{ if true }}{{ $x = 2 }}{{ $x := 3 }}{{ end }}{{ $x }}'
  output: "2"
- template: '{{ and 1 0 (fail "no") }} {{ or 0 "a" (fail "no") }} {{ 2 | and 1 }}'
  output: "0 a 2"
- template: '{{ eq .Values.n 3 }}'
  output: null
- template: '{{ eq .Values.n 3.0 }} {{ eq 1 2 (add 0 1) }} {{ eq .Values.absent "a" }} {{ lt "a" "b" }}'
  output: "true true false true"
- template: '{{ indent .Values.n "a" }}'
  output: null
- template: '{{ upper .Values.absent }}'
  output: null
- template: '{{ nosuch 1 }}'
  output: null
- template: '{{ if true }}'
  output: null
- template: '{{ $y }}'
  output: null
- template: '{{ required "say it" .Values.absent }}'
  output: null
- template: '{{ define "t" }}<{{ . }}>{{ end }}{{ template "t" 1 }}{{ include "t" "a" | upper }}{{ block "b" 2 }}{{ . }}{{ end }}'
  output: "<1><A>2"
- template: '{{ tpl "{{ define \"i\" }}{{ .Values.word }}{{ end }}{{ include \"i\" . }}" . }}'
  output: "hi"
- template: '{{ printf "%5d|%-5s|%05.1f|%q|%x|%v|%t|%e|%%" 1 "a" 2.25 "b" "hi" .Values.list true 1234.5 }}'
  output: "    1|a    |002.2|\"b\"|6869|[1 a <nil>]|true|1.234500e+03|%"
- template: '{{ printf "%d %s %s" .Values.n 1 .Values.absent }} {{ printf "%s" }} {{ printf "a" 1 }} {{ printf "%[2]s%[1]s" "a" "b" }}'
  output: "%!d(float64=3) %!s(int=1) %!s(<nil>) %!s(MISSING) a%!(EXTRA int=1) ba"
- template: '{{ print 1 2 "a" 3 }} {{ cat "a" nil 1 }} {{ squote "a" 1 }}'
  output: "1 2a3 a 1 'a' '1'"
- template: '{{ toYaml .Values }}'
  output: "big: 2500000\nlist:\n- 1\n- a\n- null\nmap:\n  _x: |-\n    a\n    b\n  B: 0.5\n  b2: \"yes\"\n  b10: 1\n\"n\": 3\nword: hi"
- template: '{{ toYamlPretty (dict "a" (list 1 (dict "b" (list "c")))) }}'
  output: "a:\n  - 1\n  - b:\n      - c"
- template: '{{ toJson .Values }} {{ toJson "<a>" }} {{ toRawJson "<a>" }} {{ toPrettyJson .Values.list }} {{ toJson (concat list) }}'
  output: "{\"big\":2500000,\"list\":[1,\"a\",null],\"map\":{\"B\":0.5,\"_x\":\"a\\nb\",\"b10\":1,\"b2\":\"yes\"},\"n\":3,\"word\":\"hi\"} \"\\u003ca\\u003e\" \"<a>\" [\n  1,\n  \"a\",\n  null\n] null"
- template: '{{ toToml (dict "a" 1 "t" (dict "b" "c" "u" (dict "d" 1.0)) "l" (list (dict "e" true))) }}'
  output: "a = 1\n\n[[l]]\n  e = true\n\n[t]\n  b = \"c\"\n  [t.u]\n    d = 1.0\n"
- template: '{{ toToml (dict "a" (float64 "Inf") "b" (float64 "-Inf") "c" (float64 "NaN")) }}'
  output: "a = inf\nb = -inf\nc = nan\n"
- template: '{{ fromYaml "a: 1" }} {{ fromJsonArray "[1,null]" }} {{ hasKey (fromYaml "a") "Error" }} {{ fromToml "a = 1" }}'
  output: "map[a:1] [1 <nil>] true map[a:1]"
- template: '{{ $a := dict "x" 1 }}{{ $b := $a }}{{ $c := deepCopy $a }}{{ $_ := set $b "y" 2 }}{{ $a }} {{ $c }}'
  output: "map[x:1 y:2] map[x:1]"
- template: '{{ merge (dict "a" false "b" 1 "m" (dict "x" 1)) (dict "a" true "b" 2 "m" (dict "y" 2) "z" nil) }}'
  output: "map[a:true b:1 m:map[x:1 y:2]]"
- template: '{{ mergeOverwrite (dict "a" true "b" 1 "c" "s" "l" (list 1)) (dict "a" false "b" nil "c" "" "l" list) }}'
  output: "map[a:false b:<nil> c: l:[]]"
- template: '{{ merge (dict "a" 1 "m" (dict) "n" nil "e" "") (dict "a" (dict "x" 1) "m" "s" "n" 2 "e" 0 "f" false) }}'
  output: "map[a:1 e:0 f:false m:s n:2]"
- template: '{{ mergeOverwrite (dict "a" 1 "m" (dict "x" 1) "k" (dict "x" 1)) (dict "a" (dict "x" 1) "m" "s" "k" (dict)) }}'
  output: "map[a:map[x:1] k:map[x:1] m:s]"
- template: '{{ dig "map" "b2" 0 .Values.AsMap }} {{ pick .Values "n" }} {{ pluck "n" .Values }} {{ keys .Values.map | sortAlpha }}'
  output: "yes map[n:3] [3] [B _x b10 b2]"
- template: '{{ list 1 1 2 | uniq }} {{ without (list 1 2) 1 }} {{ has 3 (list .Values.n) }} {{ chunk 2 (until 3) }} {{ slice (list 1 2 3) 1 }}'
  output: "[1 2] [2] false [[0 1] [2]] [2 3]"
- template: '{{ trunc -2 "abc" }} {{ substr 1 9 "abc" }} {{ abbrev 5 "hello world" }} {{ title "a-b c_d" }} {{ wrap 3 "ab cd ef" }}'
  output: "bc bc he... A-B C_d ab\ncd\nef"
- template: '{{ snakecase "HTTPServer" }} {{ kebabcase "http2xx" }} {{ snakecase "Http2Server" }} {{ camelcase "a_bc-d" }}'
  output: "http_server http-2xx http2_server ABcD"
- template: '{{ "a\nb" | nindent 2 }} {{ trimAll "-" "-a-" }} {{ split "," "a,b" }} {{ splitList "" "ab" }} {{ join "," .Values.list }}'
  output: "\n  a\n  b a map[_0:a _1:b] [a b] 1,a"
- template: '{{ addf 0.1 0.2 }} {{ divf 1 3 }} {{ mulf 1.1 1.1 }} {{ div 7 2 }} {{ round 2.345 2 }} {{ seq 3 1 }} {{ int "0x10" }} {{ int "1.5" }}'
  output: "0.3 0.3333333333333333 1.21 3 2.35 3 2 1 16 0"
- template: '{{ div 1 0 }}'
  output: null
- template: '{{ regexReplaceAll "(\\w+)-" "ab-cd" "${1}_" }} {{ regexSplit "," "a,b," -1 }} {{ regexMatch "{a}" "{a}" }} {{ regexFind "[\\w-.]+" "a-b.c d" }}'
  output: "ab_cd [a b ] true a-b.c"
- template: '{{ "/w==" | b64dec | b64enc }} {{ b32enc "a" }} {{ sha1sum "a" }} {{ adler32sum "a" }} {{ encryptAES "k" "a" | decryptAES "k" }}'
  output: "/w== ME====== 86f7e437faa5a7fce15d1ddcb9eaeaea377667b8 6422626 a"
- template: '{{ derivePassword 1 "long" "password" "user" "example.com" }}'
  output: "ZedaFaxcZaso9*"
- template: '{{ semverCompare ">=1.2-0" "v1.3.0-gke" }} {{ (semver "1.2").Minor }} {{ semver "v1.2" }}'
  output: "true 2 1.2.0"
- template: '{{ toDate "2006-01-02" "2020-02-29" | dateModify "36h" | date "Jan 2 15:04:05Z07:00 2006" }} {{ duration "3725" }}'
  output: "Mar 1 12:00:00Z 2020 1h2m5s"
- template: '{{ urlParse "https://u@example.com:8/a%20b?q=1#f" | urlJoin }} {{ urlquery "a b&" }} {{ clean "a/../b/" }} {{ dir "a/b" }} {{ ext "a.b" }}'
  output: "https://u@example.com:8/a%20b?q=1#f a+b%26 b a .b"
- template: '{{ kindOf .Values.n }} {{ typeOf (add 1) }} {{ typeOf .Values.list }} {{ kindOf .Values.absent }} {{ default 1 0 }} {{ ternary 1 2 false }}'
  output: "float64 int64 []interface {} invalid 1 2"
- template: '{{ $none := regexFindAll "x" "a" -1 }}{{ sortAlpha $none | toJson }} {{ toStrings $none | toJson }} {{ rest list | sortAlpha | toJson }} {{ sortAlpha nil }}'
  output: "null null [] [<nil>]"
