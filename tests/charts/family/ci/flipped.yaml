first: {enabled: false}
second: {size: {width: null}, global: {region: south, only: here}}
tags: {other: true}
removed: {a: null, c: null}
