format: 1
notebook: 08-mcp.ipynb
prompt: Convert 26.2 miles to kilometres.
model: local
steps:
- calls:
  - name: units__miles_to_kilometres
    arguments:
      miles: 26.2
    gave: 149b933fdeba
  data: {}
- text: 26.2 miles is equal to 42.16 kilometres.
  data: {}
id: pX7ZtD63wzkZ
key: db91560e7da1851765902c99
cell: example-08-5
setup:
  the model's server: ea17e25c6c7a
  the tools: 768a72552c10
