global: {region: north, tls: {strict: true}}
first: {enabled: true, colour: red}
tags: {extra: false}
imported: {port: {own: 1}}
removed: {a: 1, b: 2}
