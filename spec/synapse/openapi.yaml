openapi: 3.1.0
info:
  title: Synapse transport
  version: 1.0.0
  description: Submit a task, and get its outcome by callback, by polling, in the reply, or by both of the first two.
security:
  - bearer: []
tags:
  - name: tasks
    description: Submitting, watching and cancelling tasks.
paths:
  /v1/tasks/submit:
    post:
      operationId: submitTask
      tags: [tasks]
      summary: Start a task.
      parameters:
        - name: Idempotency-Key
          in: header
          description: A repeat with the same key and body gets the first task; with another body, 409.
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: 'schema.json#/$defs/SubmitRequest'}
            examples:
              polling:
                value: {type: echo, input: Say hello.}
              stream:
                value: {type: echo, input: Say hello., transport: {preferred: sync}, stream: true}
      responses:
        '200':
          description: In sync mode, the finished task or, with `stream`, its chunks as they come.
          headers:
            Synapse-Transport: {$ref: '#/components/headers/SynapseTransport'}
            Location: {$ref: '#/components/headers/Location'}
          content:
            application/json:
              schema: {$ref: 'schema.json#/$defs/TaskStatusResponse'}
            text/event-stream:
              x-specloom-item: {$ref: 'schema.json#/$defs/StreamItem'}
        '202':
          description: In every other mode, the task as it was accepted.
          headers:
            Synapse-Transport: {$ref: '#/components/headers/SynapseTransport'}
            Location: {$ref: '#/components/headers/Location'}
          content:
            application/json:
              schema: {$ref: 'schema.json#/$defs/TaskStatusResponse'}
          links:
            Poll: {operationId: getTask, parameters: {id: '$response.body#/task/id'}}
            Events: {operationId: listTaskEvents, parameters: {id: '$response.body#/task/id'}}
            Chunks: {operationId: listTaskChunks, parameters: {id: '$response.body#/task/id'}}
            Cancel: {operationId: cancelTask, parameters: {id: '$response.body#/task/id'}}
        default: {$ref: '#/components/responses/Refused'}
  /v1/tasks:
    get:
      operationId: listTasks
      tags: [tasks]
      summary: List the caller's tasks, newest first.
      parameters:
        - name: limit
          in: query
          description: The page size.
          schema: {type: integer, minimum: 1, maximum: 1000, default: 20}
        - name: offset
          in: query
          description: How many tasks to skip.
          schema: {type: integer, minimum: 0, maximum: 1000000000, default: 0}
        - name: status
          in: query
          description: Only tasks with this status.
          schema: {$ref: 'schema.json#/$defs/TaskStatus'}
      responses:
        '200':
          description: A page of tasks.
          content:
            application/json:
              schema: {$ref: 'schema.json#/$defs/TaskListResponse'}
        default: {$ref: '#/components/responses/Refused'}
  /v1/tasks/{id}:
    get:
      operationId: getTask
      tags: [tasks]
      summary: Poll a task.
      parameters:
        - $ref: '#/components/parameters/TaskId'
        - name: If-None-Match
          in: header
          description: The `etag` last seen.
          schema: {type: string}
      responses:
        '200':
          description: The task.
          headers:
            ETag: {$ref: '#/components/headers/ETag'}
          content:
            application/json:
              schema: {$ref: 'schema.json#/$defs/TaskStatusResponse'}
        '304':
          description: The task has not changed.
          headers:
            ETag: {$ref: '#/components/headers/ETag'}
        default: {$ref: '#/components/responses/Refused'}
  /v1/tasks/{id}/events:
    get:
      operationId: listTaskEvents
      tags: [tasks]
      summary: Read a task's events from a cursor.
      parameters:
        - $ref: '#/components/parameters/TaskId'
        - name: since
          in: query
          description: An earlier `next_cursor` or event id. Absent or empty means the start.
          schema: {type: string, pattern: '^[0-9]{0,18}$'}
      responses:
        '200':
          description: A page of events.
          content:
            application/json:
              schema: {$ref: 'schema.json#/$defs/TaskEventsResponse'}
        default: {$ref: '#/components/responses/Refused'}
  /v1/tasks/{id}/chunks:
    get:
      operationId: listTaskChunks
      tags: [tasks]
      summary: Read a task's recorded chunks.
      parameters:
        - $ref: '#/components/parameters/TaskId'
        - name: since
          in: query
          description: The last sequence number that the reader has.
          schema: {type: integer, format: int64, minimum: 0, default: 0}
      responses:
        '200':
          description: A page of chunks.
          content:
            application/json:
              schema: {$ref: 'schema.json#/$defs/TaskChunksResponse'}
        default: {$ref: '#/components/responses/Refused'}
  /v1/tasks/{id}/cancel:
    post:
      operationId: cancelTask
      tags: [tasks]
      summary: Cancel a task. One that has already ended stays as it is.
      parameters:
        - $ref: '#/components/parameters/TaskId'
      responses:
        '200':
          description: The task.
          content:
            application/json:
              schema: {$ref: 'schema.json#/$defs/TaskStatusResponse'}
        default: {$ref: '#/components/responses/Refused'}
  /v1/callbacks/secret:
    get:
      operationId: getCallbackSecret
      tags: [tasks]
      summary: Get the key that signs the caller's callbacks.
      responses:
        '200':
          description: The key.
          headers:
            Cache-Control:
              description: Always `no-store`.
              schema: {type: string}
          content:
            application/json:
              schema: {$ref: 'schema.json#/$defs/CallbackSecretResponse'}
        default: {$ref: '#/components/responses/Refused'}
components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
  parameters:
    TaskId:
      name: id
      in: path
      required: true
      description: The task's id.
      schema: {type: string}
  headers:
    SynapseTransport:
      required: true
      description: The mode in force.
      schema: {$ref: 'schema.json#/$defs/TransportMode'}
    Location:
      required: true
      description: The task's URL, relative to the request's.
      schema: {type: string}
    ETag:
      description: The task's `etag`.
      schema: {type: string}
  responses:
    Refused:
      description: The request was refused; `error` says why.
      content:
        application/json:
          schema: {$ref: 'schema.json#/$defs/TaskStatusResponse'}
