openapi: 3.1.0
info:
  title: opencode
  version: 1.19.5
  description: >-
    The part of the HTTP API of `opencode serve` that the opencode driver uses. Properties that the
    driver does not read are left out, and so are kept as extra keys.
security:
  - basic: []
paths:
  /event:
    get:
      operationId: subscribe
      summary: Follow everything that happens in a directory.
      parameters: [$ref: "#/components/parameters/Directory"]
      responses:
        "200":
          description: The events, beginning with `server.connected`.
          content:
            text/event-stream:
              schema: { $ref: "#/components/schemas/Event" }
  /session:
    post:
      operationId: createSession
      summary: Begin a conversation.
      parameters: [$ref: "#/components/parameters/Directory"]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewSession" }
      responses:
        "200": { $ref: "#/components/responses/Session" }
  /session/{id}:
    get:
      operationId: getSession
      summary: Look a conversation up.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Directory"
      responses:
        "200": { $ref: "#/components/responses/Session" }
  /session/{id}/prompt_async:
    post:
      operationId: prompt
      summary: Start a turn, whose progress and errors come as events.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Directory"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Prompt" }
      responses:
        "204": { description: The turn was accepted. }
  /session/{id}/abort:
    post:
      operationId: abort
      summary: Stop the running turn and its commands, if there is one.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Directory"
      responses:
        "200": { $ref: "#/components/responses/Done" }
  /permission/{id}/reply:
    post:
      operationId: replyToPermission
      summary: Grant or refuse a permission request.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Directory"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/PermissionReply" }
      responses:
        "200": { $ref: "#/components/responses/Done" }
  /question/{id}/reply:
    post:
      operationId: replyToQuestions
      summary: Answer the agent's questions.
      parameters:
        - $ref: "#/components/parameters/Id"
        - $ref: "#/components/parameters/Directory"
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Answers" }
      responses:
        "200": { $ref: "#/components/responses/Done" }
  /mcp:
    post:
      operationId: addMcpServer
      summary: Connect a directory's sessions to an MCP server, in place of any of that name.
      parameters: [$ref: "#/components/parameters/Directory"]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/McpServer" }
      responses:
        "200":
          description: The state of each server, by name.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: { $ref: "#/components/schemas/McpStatus" }
  /instance/dispose:
    post:
      operationId: dispose
      summary: Release what is held in memory for a directory. Its sessions are kept.
      parameters: [$ref: "#/components/parameters/Directory"]
      responses:
        "200": { $ref: "#/components/responses/Done" }
components:
  securitySchemes:
    basic: { type: http, scheme: basic }
  parameters:
    Id: { name: id, in: path, required: true, schema: { type: string } }
    Directory:
      name: directory
      in: query
      required: true
      description: The working directory.
      schema: { type: string }
  responses:
    Session:
      description: The conversation.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Session" }
    Done:
      description: It was done.
      content:
        application/json:
          schema: { type: boolean }
  schemas:
    NewSession:
      type: object
      required: [title]
      properties:
        title: { type: string, description: "Without one, opencode asks the model for a title." }
    Session:
      type: object
      required: [id]
      properties:
        id: { type: string }
    Prompt:
      type: object
      required: [parts]
      properties:
        parts: { type: array, items: { $ref: "#/components/schemas/Input" } }
        model: { $ref: "#/components/schemas/ModelChoice" }
        system: { type: string, description: Added to the system prompt. }
        tools:
          type: object
          description: Tools that are turned on or off. A list that is not empty replaces the last.
          additionalProperties: { type: boolean }
    ModelChoice:
      type: object
      required: [providerID, modelID]
      properties:
        providerID: { type: string }
        modelID: { type: string }
    Input:
      oneOf:
        - $ref: "#/components/schemas/TextInput"
        - $ref: "#/components/schemas/FileInput"
    TextInput:
      type: object
      required: [type, text]
      properties:
        type: { const: text }
        text: { type: string }
    FileInput:
      type: object
      required: [type, mime, url]
      properties:
        type: { const: file }
        mime: { type: string }
        url: { type: string }
    PermissionReply:
      type: object
      required: [reply]
      properties:
        reply: { $ref: "#/components/schemas/Verdict" }
    Verdict: { type: string, enum: [once, always, reject] }
    Answers:
      type: object
      required: [answers]
      properties:
        answers:
          type: array
          description: For each question, the labels chosen or the text given.
          items: { type: array, items: { type: string } }
    McpServer:
      type: object
      required: [name, config]
      properties:
        name: { type: string }
        config: { $ref: "#/components/schemas/McpRemote" }
    McpRemote:
      type: object
      required: [type, url, oauth]
      properties:
        type: { const: remote }
        url: { type: string }
        oauth: { type: boolean, description: False keeps opencode from starting a login. }
    McpStatus:
      type: object
      required: [status]
      properties:
        status: { type: string, description: "`connected`, or why not." }

    Event:
      oneOf:
        - $ref: "#/components/schemas/MessageUpdated"
        - $ref: "#/components/schemas/PartUpdated"
        - $ref: "#/components/schemas/PartDelta"
        - $ref: "#/components/schemas/PermissionAsked"
        - $ref: "#/components/schemas/QuestionAsked"
        - $ref: "#/components/schemas/SessionFailed"
        - $ref: "#/components/schemas/StatusChanged"
    MessageUpdated:
      type: object
      required: [type, properties]
      properties:
        type: { const: message.updated }
        properties:
          type: object
          required: [sessionID, info]
          properties:
            sessionID: { type: string }
            info: { $ref: "#/components/schemas/Message" }
    PartUpdated:
      type: object
      required: [type, properties]
      properties:
        type: { const: message.part.updated }
        properties:
          type: object
          required: [sessionID, part]
          properties:
            sessionID: { type: string }
            part: { $ref: "#/components/schemas/Part" }
    PartDelta:
      type: object
      required: [type, properties]
      properties:
        type: { const: message.part.delta }
        properties:
          type: object
          required: [partID, field, delta]
          properties:
            partID: { type: string }
            field: { type: string }
            delta: { type: string }
    PermissionAsked:
      type: object
      required: [type, properties]
      properties:
        type: { const: permission.asked }
        properties: { $ref: "#/components/schemas/PermissionRequest" }
    QuestionAsked:
      type: object
      required: [type, properties]
      properties:
        type: { const: question.asked }
        properties:
          type: object
          required: [id, questions]
          properties:
            id: { type: string }
            questions: { type: array, items: { $ref: "#/components/schemas/Question" } }
    SessionFailed:
      type: object
      required: [type, properties]
      properties:
        type: { const: session.error }
        properties:
          type: object
          properties:
            sessionID: { type: string }
            error: { $ref: "#/components/schemas/Fault" }
    StatusChanged:
      type: object
      required: [type, properties]
      properties:
        type: { const: session.status }
        properties:
          type: object
          required: [sessionID, status]
          properties:
            sessionID: { type: string }
            status: { $ref: "#/components/schemas/Status" }
    Status:
      type: object
      required: [type]
      properties:
        type: { $ref: "#/components/schemas/Activity" }
        message: { type: string, description: Why a model call is being retried. }
    Activity: { type: string, enum: [busy, idle, retry] }

    Message:
      type: object
      required: [id, role]
      properties:
        id: { type: string }
        role: { type: string, description: "`user` or `assistant`." }
        providerID: { type: string }
        modelID: { type: string }
        mode: { type: string, description: "`compaction` for a summary of the conversation." }
    Part:
      oneOf:
        - $ref: "#/components/schemas/TextPart"
        - $ref: "#/components/schemas/ReasoningPart"
        - $ref: "#/components/schemas/ToolPart"
        - $ref: "#/components/schemas/StepFinish"
    TextPart:
      type: object
      required: [type, id, messageID, text]
      properties:
        type: { const: text }
        id: { type: string }
        messageID: { type: string }
        text: { type: string, description: "All of it so far, deltas included." }
    ReasoningPart:
      type: object
      required: [type, id, messageID, text]
      properties:
        type: { const: reasoning }
        id: { type: string }
        messageID: { type: string }
        text: { type: string, description: "All of it so far, deltas included." }
    ToolPart:
      type: object
      required: [type, callID, tool, state]
      properties:
        type: { const: tool }
        callID: { type: string }
        tool: { type: string }
        state:
          type: object
          required: [status, input]
          properties:
            status: { $ref: "#/components/schemas/ToolStatus" }
            input: { type: object }
            output: { type: string }
            error: { type: string }
    ToolStatus: { type: string, enum: [pending, running, completed, error] }
    StepFinish:
      type: object
      description: The end of one model call. The token counts do not overlap.
      required: [type, reason, tokens]
      properties:
        type: { const: step-finish }
        reason: { type: string }
        tokens:
          type: object
          required: [input, output, reasoning, cache]
          properties:
            input: { $ref: "#/components/schemas/Count" }
            output: { $ref: "#/components/schemas/Count" }
            reasoning: { $ref: "#/components/schemas/Count" }
            cache:
              type: object
              required: [read, write]
              properties:
                read: { $ref: "#/components/schemas/Count" }
                write: { $ref: "#/components/schemas/Count" }
    Count: { type: integer, minimum: 0 }
    PermissionRequest:
      type: object
      required: [id, permission, patterns]
      properties:
        id: { type: string }
        permission: { type: string }
        patterns: { type: array, items: { type: string } }
    Question:
      type: object
      required: [question, options]
      properties:
        question: { type: string }
        options:
          type: array
          items:
            type: object
            required: [label]
            properties:
              label: { type: string }
    Fault:
      type: object
      required: [name, data]
      properties:
        name: { type: string }
        data:
          type: object
          properties:
            message: { type: string }
