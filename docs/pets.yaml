# The manual's example.
openapi: 3.1.0
info: {title: Pets, version: '1'}
paths:
  /pets/{id}:
    get:
      operationId: getPet
      tags: [pets]
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        200:
          description: The pet.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Pet'}
components:
  schemas:
    Pet:
      type: object
      required: [id, name]
      properties:
        id: {type: integer}
        name: {type: string, minLength: 1}
        status: {type: string, enum: [available, sold], default: available}
        owner: {type: [string, 'null']}
        born_at: {type: string, format: date-time}
        diet: {$ref: '#/components/schemas/Diet'}
    Diet:
      oneOf:
        - type: object
          required: [kind, grams]
          properties:
            kind: {const: dry}
            grams: {type: number}
        - type: object
          required: [kind]
          properties:
            kind: {const: grazing}
