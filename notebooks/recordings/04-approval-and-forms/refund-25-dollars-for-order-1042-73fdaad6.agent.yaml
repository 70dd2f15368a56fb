format: 1
notebook: 04-approval-and-forms.ipynb
prompt: Refund 25 dollars for order 1042.
model: local
steps:
- calls:
  - name: refund
    arguments:
      order: 1042
      dollars: 25
    gave: b4975f12896f
  data: {}
- text: Your order has been successfully refunded.
  data: {}
id: 16diQnCSD69x
key: 013c00a252f1482e3819d412
cell: example-04-3
setup:
  the model's server: ea17e25c6c7a
  the tools: e95de36f2e98
