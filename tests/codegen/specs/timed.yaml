# What the decoding benchmark reads. src/bench/derived.rs has the same types, derived by serde.
$defs:
  Account:
    type: object
    required: [id, login, email, active, score, created_at, roles, address]
    properties:
      id: {type: integer}
      login: {type: string}
      email: {type: string}
      active: {type: boolean}
      score: {type: number, format: double}
      created_at: {type: string}
      roles: {type: array, items: {type: string}}
      address: {$ref: '#/$defs/Address'}
      nickname: {type: string}
      referrer: {type: integer}
  Address:
    type: object
    required: [street, city, postcode]
    properties:
      street: {type: string}
      city: {type: string}
      postcode: {type: string}
      floor: {type: integer}
  Event:
    oneOf:
      - type: object
        required: [type, sequence, item_id, output_index, content_index, delta]
        properties:
          type: {const: delta}
          sequence: {type: integer}
          item_id: {type: string}
          output_index: {type: integer}
          content_index: {type: integer}
          delta: {type: string}
      - type: object
        required: [type, sequence, account]
        properties:
          type: {const: joined}
          sequence: {type: integer}
          account: {$ref: '#/$defs/Account'}
      - type: object
        required: [type, sequence, from, to]
        properties:
          type: {const: moved}
          sequence: {type: integer}
          from: {$ref: '#/$defs/Address'}
          to: {$ref: '#/$defs/Address'}
      - type: object
        required: [type, sequence, counts]
        properties:
          type: {const: counted}
          sequence: {type: integer}
          counts: {type: array, items: {type: integer}}
  # At every level, only the value after the nested one tells the branches apart.
  Nested:
    anyOf:
      - type: object
        required: [next, mark]
        properties:
          next: {$ref: '#/$defs/Nested'}
          mark: {type: string}
      - type: object
        required: [next, mark]
        properties:
          next: {$ref: '#/$defs/Nested'}
          mark: {type: integer}
      - type: 'null'
