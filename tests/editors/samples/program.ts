new ConfigGroup("stores", {
  yaml: `
    firstKey: v1
    nested:
      name: ${name}
      keyAfterHole: 1
  `,
  description: `
    proseWord: no
  `,
});
new ConfigGroup("old", { yaml: [`
listedKey: 1
`] });
