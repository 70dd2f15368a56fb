format: 1
notebook: 05-chats-memory-replay-undo.ipynb
prompt: What is the highest body mass in df?
model: local
steps:
- calls:
  - name: python
    arguments:
      code: df['body_mass_g'].max()
    gave: 522eeacfd987
  data:
    df: 1cc26cfec9d90ae6
- text: The highest body mass in df is 6300.
  data: {}
id: mLsc9IWw9HHW
key: 7511c922802888bfad37e8c1
cell: example-05-3
setup:
  the model's server: ea17e25c6c7a
  the tools: 80db6ea4cd79
