format: 1
notebook: 02-your-own-tools.ipynb
prompt: How many bolts are in stock?
model: local
steps:
- calls:
  - name: count_stock
    arguments:
      part: bolt
    gave: 3dfb0e93be33
  data: {}
- text: I'm sorry, but I couldn't find a bolt part in the system. Could you please provide the part number
    again?
  data: {}
id: YRcfhD8g2029
key: cd06a74dd87de5f7de815d95
cell: example-02-3
setup:
  the model's server: ea17e25c6c7a
  the tools: a4f1b313528c
