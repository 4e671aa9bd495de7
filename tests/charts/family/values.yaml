global: {region: north, tls: {on: true}}
first: {enabled: true, colour: red, dropped: null}
tags: {extra: false}
imported: {port: {own: 1}}
removed: {a: 1, b: 2}
