format: 1
notebook: 05-chats-memory-replay-undo.ipynb
prompt: 'Remember this fact: the survey ended in 2009.'
model: local
steps:
- calls:
  - name: remember
    arguments:
      fact: the survey ended in 2009
    decision:
      result: Remembered, as fact 1.
    gave: 26a3cb836d46
  data: {}
- text: I have stored the fact that the survey ended in 2009.
  data: {}
id: 7g320twZkz3V
key: 4d4bf5ee9036e778b2a42112
cell: example-05-8
setup:
  the model's server: ea17e25c6c7a
  the instructions: 0fee863cd6a7
  the tools: f2ada00c8bbd
