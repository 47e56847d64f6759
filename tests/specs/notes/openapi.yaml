openapi: 3.1.0
info:
  title: Notes
  version: "1"
  description: A small service that keeps notes in memory.
security:
  - bearer: []
tags:
  - {name: notes, description: Writing and reading notes.}
paths:
  /notes:
    get:
      operationId: listNotes
      tags: [notes]
      summary: List notes, oldest first.
      parameters:
        - name: limit
          in: query
          description: The most notes to list.
          schema: {type: integer, minimum: 1, maximum: 100, default: 20}
        - name: tag
          in: query
          description: Only notes that have all of these tags.
          schema: {type: array, items: {type: string}}
      responses:
        '200':
          description: The notes.
          content:
            application/json:
              schema: {type: array, items: {$ref: '#/components/schemas/Note'}}
        4XX: {$ref: '#/components/responses/Refused'}
    post:
      operationId: createNote
      tags: [notes]
      summary: Write a note.
      requestBody: {$ref: '#/components/requestBodies/Draft'}
      responses:
        '201':
          description: The new note.
          headers:
            Location: {required: true, description: Its path., schema: {type: string}}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Note'}
        4XX: {$ref: '#/components/responses/Refused'}
  /notes/{id}:
    parameters: [$ref: '#/components/parameters/Id']
    get:
      operationId: getNote
      tags: [notes]
      summary: Read a note.
      responses:
        '200': {$ref: '#/components/responses/Note'}
        4XX: {$ref: '#/components/responses/Refused'}
    put:
      operationId: replaceNote
      tags: [notes]
      summary: Rewrite a note.
      requestBody: {$ref: '#/components/requestBodies/Draft'}
      responses:
        '200': {$ref: '#/components/responses/Note'}
        4XX: {$ref: '#/components/responses/Refused'}
    delete:
      operationId: deleteNote
      tags: [notes]
      summary: Delete a note.
      responses:
        '204': {description: It is gone.}
        4XX: {$ref: '#/components/responses/Refused'}
  /notes/{id}:text:
    parameters: [$ref: '#/components/parameters/Id']
    get:
      operationId: getNoteText
      tags: [notes]
      summary: Read a note's text alone.
      responses:
        '200':
          description: The text.
          content:
            text/plain:
              schema: {type: string}
        4XX: {$ref: '#/components/responses/Refused'}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: integer, format: int64}}
  requestBodies:
    Draft:
      required: true
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Draft'}
  responses:
    Note:
      description: The note.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Note'}
    Refused:
      description: The request was refused.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Problem'}
  schemas:
    Draft:
      description: What the writer of a note decides.
      type: object
      required: [title]
      additionalProperties: false
      properties:
        title: {type: string, minLength: 1, maxLength: 80}
        text: {type: string, default: ''}
        tags: {type: array, maxItems: 8, items: {type: string}}
    Note:
      description: A note as it is kept.
      type: object
      required: [id, title, text, tags]
      properties:
        id: {type: integer, format: int64}
        title: {type: string}
        text: {type: string}
        tags: {type: array, items: {type: string}}
    Problem:
      description: Why a request was refused.
      type: object
      required: [message]
      properties:
        message: {type: string}
