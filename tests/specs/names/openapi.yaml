openapi: 3.2.0
info:
  title: Awkward names
  version: "1"
  description: That its client and server compile is the test.
paths:
  /{body}/{self}/{input}/{1st}:
    parameters:
      - {name: body, in: path, required: true, schema: {type: string}}
      - {name: self, in: path, required: true, schema: {$ref: '#/components/schemas/String'}}
      - {name: input, in: path, required: true, schema: {type: number}}
      - {name: 1st, in: path, required: true, schema: {type: array, items: {type: boolean}}}
    post:
      operationId: new
      tags: [std]
      deprecated: true
      description: "Text with */, [brackets], <tags> and\n\n    indented code"
      parameters:
        - {name: value, in: query, required: true, schema: {type: [string, "null"]}}
        - {name: page_size, in: query, schema: {type: integer, default: many}}
        - {name: pageSize, in: query, schema: {type: number, default: 1.5}}
        - {name: 'date>', in: query, schema: {type: string, enum: [a, b], default: b}}
        - {name: 'date<', in: query}
        - {name: self, in: cookie, schema: {$ref: '#/components/schemas/Option'}}
      requestBody:
        content:
          application/json: {schema: {$ref: '#/components/schemas/Result'}}
          application/merge-patch+json: {}
          application/xml: {}
          text/xml: {}
      responses:
        default: {description: Anything., content: {application/json: {schema: {$ref: '#/components/schemas/Client'}}}}
  /type:
    query:
      operationId: type
      tags: [type]
      requestBody:
        content:
          multipart/form-data:
            schema: {required: [extra, parts], properties: {extra: {type: string}, parts: {format: binary}}}
    head:
      responses:
        '200': {description: No body., headers: {fields: {required: true}}, content: {application/json: {}}}
        '299': {description: No name.}
        '400': {description: Text., content: {text/plain: {}}}
        '500': {description: JSON., content: {application/json: {}}}
    get: {operationId: withHeader, tags: [Type]}
components:
  securitySchemes:
    header: {type: apiKey, in: header, name: X-Key}
  schemas:
    Client: {type: object, properties: {body: {$ref: '#/components/schemas/Result'}}}
    Option: {type: object, properties: {next: {$ref: '#/components/schemas/Option'}}}
    Result: {type: string, enum: [Ok, Err]}
    String: {type: string}
