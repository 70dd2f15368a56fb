format: 1
notebook: 02-your-own-tools.ipynb
prompt: How many bolts are in stock?
model: local
steps:
- calls:
  - name: count_stock
    arguments:
      part: bolts
    gave: 1e8888a73e27
  data: {}
- text: 420 bolts are in stock.
  data: {}
id: cwZDwnK0MDtZ
key: cd06a74dd87de5f7de815d95
cell: example-02-3
setup:
  the model's server: ea17e25c6c7a
  the tools: 030e5a45c0e1
