format: 1
notebook: 01-quickstart.ipynb
prompt: Which species in df has the highest average body mass?
model: local
steps:
- calls:
  - name: python
    arguments:
      code: df.groupby('species')['body_mass_g'].mean().idxmax()
    gave: 29e13bb21027
  data:
    df: 1cc26cfec9d90ae6
- text: The species with the highest average body mass is the Gentoo.
  data: {}
id: zJxyNHRwE43P
key: 5a6724281fd586a671972bb4
cell: example-01-5
setup:
  the model's server: ea17e25c6c7a
  the tools: 80db6ea4cd79
notes: 0d7f52 9d739e 280e21 1fc3b4
code: 590c16
