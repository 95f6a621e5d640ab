name: The checkout says so when the carrier is down
login: ada
steps:
  - stub: GET /rates
    status: 503
  - open: /
  - click: Add to cart
    in: Sencha
  - open: /checkout
  - select: Country
    option: Canada
  - expect: The carrier was asked once, and the customer is told
    text: We cannot get a delivery price just now
    sent:
      - request: GET /rates?country=CA
