colour: blue
size: {width: 1, height: 2}
port: {http: 80, own: 2}
global: {region: west, zone: a}
exports: {shared: {fromChild: true}}
