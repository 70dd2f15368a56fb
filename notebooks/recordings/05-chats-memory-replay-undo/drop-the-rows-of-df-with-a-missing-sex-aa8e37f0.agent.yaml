format: 1
notebook: 05-chats-memory-replay-undo.ipynb
prompt: Drop the rows of df with a missing sex.
model: local
steps:
- calls:
  - name: python
    arguments:
      code: df = df.dropna(subset=['sex'])
    gave: 2369616e6b1e
  data:
    df: 1cc26cfec9d90ae6
- text: Done. The code ran and gave no output.
  data: {}
id: JSDJL5Sgu8l9
key: e75d40e7fd2346c2815c6aaf
cell: example-05-5
setup:
  the model's server: ea17e25c6c7a
  the tools: 80db6ea4cd79
turns: ab5c54cc
