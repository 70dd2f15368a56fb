format: 1
notebook: 02-your-own-tools.ipynb
prompt: How many nuts are in stock?
model: local
steps:
- calls:
  - name: count_stock
    arguments:
      part: nuts
    gave: 3d2a3aff8546
  data: {}
- text: There are 35 nuts in stock.
  data: {}
id: v4Fs1GgQ7SVk
key: 61801a5dc06665b24975cf04
cell: example-02-7
setup:
  the model's server: ea17e25c6c7a
  the tools: 030e5a45c0e1
