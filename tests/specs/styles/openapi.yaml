openapi: 3.1.0
info:
  title: Every way to send a value
  version: "1"
  description: Each operation answers with what it was sent, so that a test can compare the two.
servers:
  - url: https://{region}.example.com/v1
    variables: {region: {default: eu}}
paths:
  /simple/{text}/{list}/{object}:
    get:
      operationId: simple
      tags: [paths]
      parameters:
        - {name: text, in: path, required: true, style: simple, explode: false, schema: {type: string}}
        - {name: list, in: path, required: true, style: simple, explode: false, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: path, required: true, style: simple, explode: false, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /simple-exploded/{text}/{list}/{object}:
    get:
      operationId: simpleExploded
      tags: [paths]
      parameters:
        - {name: text, in: path, required: true, style: simple, explode: true, schema: {type: string}}
        - {name: list, in: path, required: true, style: simple, explode: true, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: path, required: true, style: simple, explode: true, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /label/{text}/{list}/{object}:
    get:
      operationId: label
      tags: [paths]
      parameters:
        - {name: text, in: path, required: true, style: label, explode: false, schema: {type: string}}
        - {name: list, in: path, required: true, style: label, explode: false, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: path, required: true, style: label, explode: false, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /label-exploded/{text}/{list}/{object}:
    get:
      operationId: labelExploded
      tags: [paths]
      parameters:
        - {name: text, in: path, required: true, style: label, explode: true, schema: {type: string}}
        - {name: list, in: path, required: true, style: label, explode: true, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: path, required: true, style: label, explode: true, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /matrix/{text}/{list}/{object}:
    get:
      operationId: matrix
      tags: [paths]
      parameters:
        - {name: text, in: path, required: true, style: matrix, explode: false, schema: {type: string}}
        - {name: list, in: path, required: true, style: matrix, explode: false, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: path, required: true, style: matrix, explode: false, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /matrix-exploded/{text}/{list}/{object}:
    get:
      operationId: matrixExploded
      tags: [paths]
      parameters:
        - {name: text, in: path, required: true, style: matrix, explode: true, schema: {type: string}}
        - {name: list, in: path, required: true, style: matrix, explode: true, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: path, required: true, style: matrix, explode: true, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /reports/{id}:
    get:
      operationId: getReport
      tags: [paths]
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /reports/{id}.json:
    get:
      operationId: getReportJson
      tags: [suffixes]
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /reports/{name}:cancel:
    post:
      operationId: cancelReport
      tags: [suffixes]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /reports/{id}?draft=true:
    get:
      operationId: getDraft
      tags: [suffixes]
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /rpc#Action=Start:
    post:
      operationId: start
      tags: [suffixes]
      parameters: [{name: Action, in: query, required: true}]
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /rpc#X-Target=Stop:
    post:
      operationId: stop
      tags: [suffixes]
      parameters: [{name: x-target, in: header, required: true}]
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /find?q={term}&all=1:
    get:
      operationId: find
      tags: [suffixes]
      parameters: [{name: term, in: path, required: true, schema: {type: integer}}]
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /archive/{name}.{extension}:
    get:
      operationId: getArchive
      tags: [suffixes]
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
        - {name: extension, in: path, required: true, schema: {type: string}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /tree/{path}:
    get:
      operationId: getFile
      tags: [suffixes]
      parameters:
        - {name: path, in: path, required: true, x-specloom-slashes: true, schema: {type: string}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /tree/{+path}/history:
    get:
      operationId: getHistory
      tags: [suffixes]
      parameters:
        - {name: path, in: path, required: true, schema: {type: string}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /form:
    get:
      operationId: form
      tags: [parameters]
      parameters:
        - {name: text, in: query, style: form, explode: false, schema: {type: string}}
        - {name: list, in: query, style: form, explode: false, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: query, style: form, explode: false, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /form-exploded:
    get:
      operationId: formExploded
      tags: [parameters]
      parameters:
        - {name: text, in: query, style: form, explode: true, schema: {type: string}}
        - {name: list, in: query, style: form, explode: true, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: query, style: form, explode: true, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /header:
    get:
      operationId: header
      tags: [parameters]
      parameters:
        - {name: text, in: header, style: simple, explode: false, schema: {type: string}}
        - {name: list, in: header, style: simple, explode: false, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: header, style: simple, explode: false, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /header-exploded:
    get:
      operationId: headerExploded
      tags: [parameters]
      parameters:
        - {name: text, in: header, style: simple, explode: true, schema: {type: string}}
        - {name: list, in: header, style: simple, explode: true, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: header, style: simple, explode: true, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /cookie:
    get:
      operationId: cookie
      tags: [parameters]
      parameters:
        - {name: text, in: cookie, style: form, explode: false, schema: {type: string}}
        - {name: list, in: cookie, style: form, explode: false, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: cookie, style: form, explode: false, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /cookie-exploded:
    get:
      operationId: cookieExploded
      tags: [parameters]
      parameters:
        - {name: text, in: cookie, style: form, explode: true, schema: {type: string}}
        - {name: list, in: cookie, style: form, explode: true, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: cookie, style: form, explode: true, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /spaces:
    get:
      operationId: spaces
      tags: [parameters]
      parameters:
        - {name: list, in: query, style: spaceDelimited, explode: false, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: query, style: spaceDelimited, explode: false, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /pipes:
    get:
      operationId: pipes
      tags: [parameters]
      parameters:
        - {name: list, in: query, style: pipeDelimited, explode: false, schema: {$ref: '#/components/schemas/Colors'}}
        - {name: object, in: query, style: pipeDelimited, explode: false, schema: {$ref: '#/components/schemas/Rgb'}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /others:
    get:
      operationId: others
      tags: [parameters]
      parameters:
        - {name: object, in: query, style: deepObject, explode: true, schema: {$ref: '#/components/schemas/Rgb'}}
        - {name: paint, in: query, style: deepObject, explode: true, schema: {$ref: '#/components/schemas/Paint'}}
        - {name: json, in: query, content: {application/json: {schema: {$ref: '#/components/schemas/Rgb'}}}}
        - {name: link, in: query, allowReserved: true, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, default: 20}}
        - {name: type, in: query, required: true, schema: {type: boolean}}
        - {name: type, in: header, schema: {type: string, enum: [matt, gloss]}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /secured:
    get:
      operationId: secured
      tags: [parameters]
      security: [{bearer: []}, {basic: []}, {headerKey: [], queryKey: [], cookieKey: []}]
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /json:
    post:
      operationId: sendJson
      tags: [bodies]
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Paint'}}}}
      responses:
        '200': {description: The same., content: {application/json: {schema: {$ref: '#/components/schemas/Paint'}}}}
  /urlencoded:
    post:
      operationId: sendForm
      tags: [bodies]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema: {$ref: '#/components/schemas/Paint'}
            encoding: {colors: {explode: false}}
      responses:
        '200': {description: The same., content: {application/x-www-form-urlencoded: {schema: {$ref: '#/components/schemas/Paint'}}}}
  /multipart:
    post:
      operationId: sendParts
      tags: [bodies]
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [title, cover]
              properties:
                title: {type: string}
                copies: {type: integer}
                tint: {$ref: '#/components/schemas/Rgb'}
                colors: {$ref: '#/components/schemas/Colors'}
                cover: {type: string, format: binary}
                pages: {type: array, items: {type: string, contentMediaType: image/png}}
            encoding: {cover: {contentType: image/jpeg}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /text:
    post:
      operationId: sendText
      tags: [bodies]
      requestBody: {content: {text/plain: {schema: {type: string}}}}
      responses: {'200': {$ref: '#/components/responses/Seen'}}
  /binary:
    put:
      operationId: sendBytes
      tags: [bodies]
      requestBody: {required: true, content: {application/octet-stream: {}}}
      responses:
        '200': {description: The same., content: {'*/*': {schema: {type: string, format: binary}}}}
  /lines:
    post:
      operationId: sendLines
      tags: [bodies]
      requestBody: {required: true, content: {application/x-ndjson: {schema: {$ref: '#/components/schemas/Rgb'}}}}
      responses:
        '200': {description: The same., content: {application/jsonl: {itemSchema: {$ref: '#/components/schemas/Rgb'}}}}
  /events:
    post:
      operationId: sendEvents
      tags: [bodies]
      requestBody: {required: true, content: {text/event-stream: {schema: {type: string}}}}
      responses:
        '200': {description: The same., content: {text/event-stream: {x-specloom-item: {$ref: '#/components/schemas/Rgb'}}}}
  /any:
    post:
      operationId: sendAny
      tags: [bodies]
      requestBody:
        content:
          text/plain: {}
          application/json: {schema: {$ref: '#/components/schemas/Rgb'}}
          multipart/form-data: {schema: {properties: {the file: {type: string, format: binary}}}}
          image/*: {}
      responses:
        '200':
          description: The same, for JSON and text.
          headers: {X-Colors: {required: true, schema: {$ref: '#/components/schemas/Colors'}}}
          content:
            text/plain: {}
            application/json: {schema: {$ref: '#/components/schemas/Rgb'}}
        '202':
          description: How many bytes the file has.
          headers: {Retry-After: {schema: {type: integer}}}
          content: {application/json: {schema: {type: integer}}}
        '204': {description: Nothing was sent.}
  /fail/{status}:
    get:
      operationId: fail
      tags: [bodies]
      parameters:
        - {name: status, in: path, required: true, schema: {type: integer}}
        - {name: body, in: query, required: true, schema: {type: string}}
      responses:
        '200': {description: A colour., content: {application/json: {schema: {$ref: '#/components/schemas/Rgb'}}}}
        '404': {description: The nearest., content: {application/json: {schema: {$ref: '#/components/schemas/Rgb'}}}}
        5XX: {description: Those left., content: {application/json: {schema: {$ref: '#/components/schemas/Colors'}}}}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic}
    headerKey: {type: apiKey, in: header, name: X-Key}
    queryKey: {type: apiKey, in: query, name: key}
    cookieKey: {type: apiKey, in: cookie, name: session}
  responses:
    Seen:
      description: What went over the wire and, on the next line, the handler's arguments.
      content: {text/plain: {schema: {type: string}}}
  schemas:
    Colors: {type: array, items: {type: string}}
    Rgb:
      type: object
      required: [R, G, B]
      properties: {R: {type: integer}, G: {type: integer}, B: {type: integer}}
    Paint:
      type: object
      required: [name]
      properties:
        name: {type: string}
        dry: {type: boolean}
        colors: {$ref: '#/components/schemas/Colors'}
        mix: {type: array, items: {$ref: '#/components/schemas/Rgb'}}
