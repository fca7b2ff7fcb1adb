# Builds objects, passes them through JSON text, and groups them.
[ range(3) as $round
  | [range(25000) | {id: ., name: "user\(. * $round)", tags: [. % 7, . % 11]} | tojson | fromjson]
  | group_by(.tags)
  | map(map(.name | length) | add)
  | add
]
