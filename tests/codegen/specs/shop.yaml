openapi: 3.0
info: {title: Shop, version: '1'}
paths: {}
components:
  schemas:
    order_v2:
      type: object
      required: [id, object, type]
      properties:
        id: {type: string, pattern: '^ord_'}
        object: {type: string, enum: [order]}
        type: {type: string}
        placed_at: {type: string, format: date-time}
        total: {$ref: '#/components/schemas/Money'}
        size: {$ref: '#/components/schemas/Size'}
        copies: {type: integer, default: 2}
        note: {type: string, nullable: true, default: none}
        words: {$ref: '#/components/schemas/Words'}
        coupon: {type: string, deprecated: true}
        lines:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [sku]
            properties:
              sku: {$ref: '#/components/schemas/Sku'}
              count: {type: integer, minimum: 0, exclusiveMinimum: true}
    Money:
      type: object
      properties:
        cents: {type: integer}
    Size: {type: string, enum: [small, large], default: small}
    Speed: {type: integer, enum: [1, 2], x-enum-varnames: [Standard, NextDay]}
    Words: {type: array}
    Sku: {type: string, maxLength: 8}
    Payment:
      type: object
      required: [method]
      discriminator:
        propertyName: method
        mapping: {card: Card, cash: '#/components/schemas/Cash'}
      properties:
        method: {type: string}
    Card:
      allOf:
        - $ref: '#/components/schemas/Payment'
        - required: [last_four]
          properties:
            last_four: {type: string}
    Cash:
      allOf:
        - $ref: '#/components/schemas/Payment'
    # The usual way of writing a family with `oneOf`: each branch extends the union.
    Courier:
      oneOf:
        - $ref: '#/components/schemas/Van'
        - $ref: '#/components/schemas/Bike'
      discriminator: {propertyName: vehicle}
      required: [vehicle]
      properties:
        vehicle: {type: string}
    Van:
      allOf:
        - $ref: '#/components/schemas/Courier'
        - required: [doors]
          properties:
            doors: {type: integer}
    Bike:
      allOf:
        - $ref: '#/components/schemas/Courier'
        - properties:
            gears: {type: integer}
    Nothing: {type: object, additionalProperties: false}
    Label:
      anyOf:
        - type: string
        - type: array
          items: {type: string}
        - type: array
          items: {type: integer}
