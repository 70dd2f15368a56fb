format: 1
notebook: 01-quickstart.ipynb
prompt: Plot the average flipper length by species.
model: local
steps:
- calls:
  - name: python
    arguments:
      code: df.groupby('species')['flipper_length_mm'].mean().plot.bar()
    gave: 601c299ab42c
    drew: 9b6c30e4 e18588859210
  data:
    df: 1cc26cfec9d90ae6
- text: Here is the plot.
  data: {}
id: is7t2qqgRXNT
key: 399ae32c02c725f04101ce1c
cell: example-01-10
setup:
  the model's server: ea17e25c6c7a
  the tools: 80db6ea4cd79
turns: 241efd8b ed96607a
notes: ab1d43 1fc3b4
code: 590c16 223fc7
