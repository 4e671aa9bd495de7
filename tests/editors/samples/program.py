ConfigGroup(
    "stores",
    yaml=f"""
    firstKey: v1
    nested:
      name: {name}
      keyAfterHole: 1
    """,
    description="""
    proseWord: no
    """,
)
ConfigGroup("old", yaml=['''
listedKey: 1
'''])
