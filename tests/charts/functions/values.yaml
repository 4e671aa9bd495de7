big: 12345678
small: 3
ratio: 0.25
nothing: null
greeting: "hello {{ .Release.Name }}{{ .Values.missing }}"
names: [b, a, c, a, ""]
nested: {a: {b: 1, c: "", d: false, e: [1]}, f: kept}
awkward:
  strings: ["", "yes", "1.0", "007", "12:30", "2024-05-01", "a: b", "a #b", "- a", "-a", "*", "it's", "'q", " pad", "tab\there", "é", "~", "=", "a:"]
  blocks: ["one\ntwo", "one\ntwo\n", "one\n\n\n", " lead\nb", "trail \nb"]
  long: the quick brown fox jumps over the lazy dog and keeps on running until the line has to be folded at least once, or  even twice if it goes on like this for long enough
  longQuoted: "key: the quick brown fox jumps over the lazy dog and keeps on running until the line has to be folded"
  longDouble: "tab\tthe quick brown fox jumps over the lazy dog and keeps on running until the  line has to be folded"
  empty: {list: [], map: {}}
  matrix: [[1, 2], [{a: 1, b: [x]}]]
  order: {a10: 1, a2: 1, B: 1, a_b: 1, aB: 1, "1": 1, a-b: 1, "on": 1}
  numbers: [1000000, 1.5, 0.00001, -3]
