format: 1
notebook: 01-quickstart.ipynb
prompt: How many penguins live on the island Biscoe?
model: local
steps:
- calls:
  - name: python
    arguments:
      code: len(df[df['island'] == 'Biscoe'])
    gave: f7fccf3879f3
  data:
    df: 1cc26cfec9d90ae6
- text: 168 penguins live on the island Biscoe.
  data: {}
id: 0v9SnH4CQ26v
key: 1c94d6a8b4b760cf215208cc
cell: example-01-7
setup:
  the model's server: ea17e25c6c7a
  the tools: 80db6ea4cd79
turns: 241efd8b
notes: c82e31 280e21 1fc3b4
code: 590c16
