version: 1
task: Sign in as buyer with {{PASSWORD}}. Find the status and ETA of order {{order}}.
url: http://127.0.0.1:42793
params: [order]
whenever:
  - shows: button "Got it"
    under: Planned maintenance
    steps:
      - do: click
        control: button "Got it"
        under: Planned maintenance
  - shows: textbox "Password"
    sign_in: true
    steps:
      - do: fill
        control: textbox "Username"
        key: username
        with: {text: buyer}
      - do: fill
        control: textbox "Password"
        key: password
        with: {text: '{{PASSWORD}}'}
      - do: click
        control: button "Sign in"
        key: submit /login
steps:
  - do: fill
    control: textbox "Order ID"
    key: q
    with: {text: '{{order}}'}
  - do: click
    control: button "Search"
    key: submit /orders
  - do: click
    control: link "Details"
    key: /orders/*
    row: {Order: '{{order}}'}
  - expect: Order {{order}}
    outside_rows: true
  - read: eta
    label: ETA
    near: Order {{order}}
    as: date
    format: YYYY-MM-DD
  - read: status
    label: Status
    near: Order {{order}}
schema: {properties: {eta: {type: string}, status: {type: string}}, required: [status, eta], type: object}
