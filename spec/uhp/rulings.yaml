# Decisions where UHP's prose, OpenAPI document, JSON Schema, conformance suite and real clients
# disagree. They apply in order. `every-failure-is-an-envelope` stays after any that adds a route.

- id: event-is-a-union
  conflict: >-
    The prose calls `Event` a union on `type`. The schema has one object in which every field is
    optional, with the 18 types as mere examples, and servers may add more.
  decision: >-
    The generated `Event` is the wire form. `StreamEvent` gives each of the 18 types the fields
    that it carries, and keeps any other type whole as `Unknown`.
  lands_in: runtime/src/uhp/event.rs
  tests: [event_variants_match_the_spec, unknown_event_is_forwarded_unchanged]
  checks: [S-03]

- id: event-positions-may-be-missing
  conflict: >-
    The prose has `response.output_item.added` carry `output_index`. The schema and the suite do not
    require it, and SuperQode's server sends neither that nor any other position.
  decision: >-
    We always send positions and never require them. Without one, an item is added at the end, and
    an event is about the item with its id, or else the latest.
  lands_in: runtime/src/uhp/fold.rs
  tests: [items_and_parts_need_no_positions]
  checks: [S-03]

- id: streams-carry-events
  conflict: OpenAPI types a task's stream as a string. The prose says that each message is an `Event`.
  decision: The stream's item is `Event`.
  lands_in: generated/src/uhp
  tests: [client_streams_a_task]
  checks: [S-02, S-03]
  actions:
    - target: $.paths['/v1/responses'].post.responses['200'].content['text/event-stream']
      update:
        x-specloom-item: { $ref: '#/components/schemas/Event' }

- id: cancellation-has-no-event
  conflict: '`cancelled` is a final status, but there is no `response.cancelled` event.'
  decision: A cancelled task ends with `response.failed`. The response's status tells the two apart.
  lands_in: runtime/src/uhp/event.rs
  tests: [cancelled_task_ends_with_response_failed]
  checks: [S-06, C-03]

- id: response-keys-are-written
  conflict: >-
    The schema makes a response's `error`, `incomplete_details`, `previous_response_id`, `usage`,
    `store` and `metadata` optional. The prose requires all six.
  decision: >-
    Always write them. A missing one reads as null, except that `store` reads as true and
    `metadata` as empty.
  lands_in: generated/src/uhp
  tests: [response_always_writes_its_keys]
  checks: [T-04, T-05]
  actions:
    - target: $.components.schemas.Response.properties['error','incomplete_details','previous_response_id','usage']
      update: { x-always-write: true }
    - target: $.components.schemas.Response.properties.store
      update: { x-always-write: true, default: true }
    - target: $.components.schemas.Response.properties.metadata
      update: { x-always-write: true, default: {} }

- id: error-keys-are-written
  conflict: The schema makes an error's `param` and `detail` optional. The prose requires both.
  decision: Always write them, as null when there is nothing to say.
  lands_in: generated/src/uhp
  tests: [error_always_writes_param_and_detail]
  checks: [E-01]
  actions:
    - target: $.components.schemas.Error.properties['param','detail']
      update: { x-always-write: true }

- id: capabilities-are-booleans
  conflict: >-
    The schema makes each capability optional. The prose has servers write every one, and clients
    read a missing one as false.
  decision: Each is a plain boolean that is always written and false by default.
  lands_in: generated/src/uhp
  tests: [capabilities_are_plain_booleans]
  checks: [D-05]
  actions:
    - target: $.components.schemas.Capabilities.properties.*
      update: { x-always-write: true, default: false }

- id: last-page-is-marked
  conflict: The schema makes `next_cursor` optional. The prose wants null on the last page of sessions.
  decision: Always write it.
  lands_in: generated/src/uhp
  tests: [session_list_always_writes_its_cursor]
  checks: [X-02]
  actions:
    - target: $.components.schemas.SessionList.properties.next_cursor
      update: { x-always-write: true }

- id: null-request-fields-are-absent
  conflict: >-
    The schema refuses null for most optional fields of a task. The prose allows it for `branch`,
    and the `openai` client sends it for any argument given as `None`.
  decision: Null is accepted for each of them and means the same as leaving it out.
  lands_in: generated/src/uhp
  tests: [task_request_accepts_nulls]
  actions:
    - target: $.components.schemas.CreateResponseRequest.properties['model','instructions','metadata','stream','branch','store','background','tools','include'].type
      remove: true
    - target: $.components.schemas.CreateResponseRequest.properties['model','instructions']
      update: { type: [string, 'null'] }
    - target: $.components.schemas.CreateResponseRequest.properties['stream','branch','store','background']
      update: { type: [boolean, 'null'] }
    - target: $.components.schemas.CreateResponseRequest.properties['tools','include']
      update: { type: [array, 'null'] }
    - target: $.components.schemas.CreateResponseRequest.properties.metadata
      update: { type: [object, 'null'] }

- id: task-fields-of-the-prose
  conflict: >-
    The prose gives a request `metadata.memory`, and has a response name its harness; the schema
    has neither. The Tasks chapter puts `environment` at the top of a request, the Environments
    chapter and the schema in its `metadata`.
  decision: Declare them all. `environment` is accepted in both places.
  lands_in: generated/src/uhp
  tests: [task_fields_of_the_prose_are_typed]
  actions:
    - target: $.components.schemas.CreateResponseRequest.properties
      update:
        environment: { type: string, description: Another place for `metadata.environment`. }
    - target: $.components.schemas.CreateResponseRequest.properties.metadata.properties
      update:
        memory: { type: string, description: The id of the new session's default memory. }
    - target: $.components.schemas.Response.properties.metadata.properties
      update:
        harness_id: { type: string, description: The harness that ran the task. }

- id: download-links-may-be-relative
  conflict: >-
    The schema wants an absolute `download_url`, but the prose grants, for share links, that a
    server behind a proxy does not know its own origin.
  decision: It may be relative to the server's base URL.
  lands_in: generated/src/uhp
  tests: [download_url_may_be_relative]
  actions:
    - target: $.components.schemas.Annotation.properties.download_url
      update: { format: uri-reference }

- id: plugin-name-is-optional
  conflict: The schema requires a plugin's `name`. The prose and the suite leave it out when installing one.
  decision: It is optional. A server takes it from the manifest and always sends it.
  lands_in: generated/src/uhp
  tests: [plugin_without_a_name_decodes]
  checks: [P-02]
  actions:
    - target: $.components.schemas.Plugin.required
      remove: true

- id: records-take-a-title
  conflict: >-
    The schemas for writing a memory record lack `title` and require `content`. The prose and the
    suite write titles, with or without content.
  decision: Both writes take a title, and content is optional.
  lands_in: generated/src/uhp
  tests: [record_with_only_a_title_decodes]
  checks: [ME-02]
  actions:
    - target: $.components.schemas['MemoryRecordCreate','MemoryRecordRevise'].properties
      update:
        title: { type: string, maxLength: 300, description: A one-line name for the record. }
    - target: $.components.schemas.MemoryRecordCreate.required
      remove: true

- id: memory-error-codes
  conflict: The prose has eight error codes for memories that the schema's list of codes lacks.
  decision: They are standard codes like the others.
  lands_in: runtime/src/uhp/error.rs
  tests: [error_codes_match_the_spec]
  checks: [ME-01]
  actions:
    - target: $.components.schemas.Error.properties.code.examples
      update:
        - memory_not_found
        - memory_forbidden
        - memory_record_not_found
        - memories_not_attached
        - memory_invalid
        - memory_unsupported
        - memory_busy
        - memory_unavailable

- id: retries-follow-the-code
  conflict: >-
    The prose makes every `server_error` worth retrying and no `invalid_request_error`, and then
    gives `session_busy` as one that passes and `preview_unavailable` as one that never does. The
    schema says nothing of statuses or retries.
  decision: >-
    Each code has its own status and advice. A code that reports something busy is worth retrying,
    and an unfamiliar code follows its type.
  lands_in: runtime/src/uhp/error.rs
  tests: [retry_advice_follows_the_code_then_the_type]

- id: retries-are-safe
  conflict: >-
    The prose has clients repeat any request after a server error, and a task under its idempotency
    key. But keys are a capability that a server may lack, and most writes take none.
  decision: >-
    The client repeats a request that may have been carried out only if it reads, cancels a
    response, or has a key that discovery says is honoured. It leaves conflicts to its caller.
  lands_in: runtime/src/uhp/client/retry.rs
  tests: [write_that_may_have_happened_is_not_repeated, task_is_repeated_under_one_key_where_keys_are_honoured]

- id: bad-request-is-defined
  conflict: The package check refers to a `BadRequest` response that the document does not define.
  decision: It is an error envelope like the others.
  lands_in: generated/src/uhp
  tests: [every_operation_can_fail_with_an_envelope]
  checks: [EN-09]
  actions:
    - target: $.components.responses
      update:
        BadRequest:
          description: The request is malformed.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/ErrorEnvelope' }

- id: version-header-is-universal
  conflict: >-
    OpenAPI has `UHP-Version` on one request and two replies. The prose allows it on every request
    and requires it on every reply, errors included.
  decision: No operation declares it. The server and the client each handle it once, for all routes.
  lands_in: runtime/src/uhp
  tests: [client_negotiates_the_version]
  checks: [V-01, V-02, V-03]
  actions:
    - target: $.paths['/v1/responses'].post.parameters[?@.name == 'UHP-Version']
      remove: true
    - target: $.paths['/v1/responses'].post.responses['200'].headers
      remove: true
    - target: $.paths['/v1/uhp'].get.responses['200'].headers
      remove: true

- id: sessions-can-be-deleted
  conflict: >-
    The prose deletes a session at `/v1/sessions/{id}` and allows the older `/v1/traces/{id}`, which
    the `harnessrouter` client calls. OpenAPI has neither.
  decision: Both exist and do the same.
  lands_in: generated/src/uhp
  tests: [session_is_deleted_by_either_path]
  checks: [F-08, R-07]
  actions:
    - target: $.paths
      update:
        /v1/sessions/{session_id}:
          delete:
            tags: [Sessions]
            operationId: deleteSession
            summary: Stops a session's task, and removes the session with its history and files.
            responses:
              '200':
                description: The session is gone.
                content:
                  application/json:
                    schema: { $ref: '#/components/schemas/Deleted' }
        /v1/traces/{session_id}:
          parameters:
            - $ref: '#/components/parameters/SessionId'
          delete:
            tags: [Sessions]
            operationId: deleteTrace
            summary: Deletes a session by the older path.
            responses:
              '200':
                description: The session is gone.
                content:
                  application/json:
                    schema: { $ref: '#/components/schemas/Deleted' }

- id: streams-resume
  conflict: >-
    The prose allows resuming a stream by `Last-Event-ID` but names no route for it, and OpenAPI has
    nothing. The `openai` client resumes by reading the response with `stream` and `starting_after`.
  decision: >-
    Reading a response with `stream=true` replays its events from the first, or after the number in
    `starting_after` or `Last-Event-ID`. A task repeated with its idempotency key takes the header too.
  lands_in: generated/src/uhp
  tests: [client_resumes_a_dropped_stream]
  actions:
    - target: $.components.parameters
      update:
        LastEventId:
          name: Last-Event-ID
          in: header
          description: The sequence number of the last event already received.
          schema: { type: string }
    - target: $.paths['/v1/responses'].post.parameters
      update:
        - $ref: '#/components/parameters/LastEventId'
    - target: $.paths['/v1/responses/{response_id}'].get
      update:
        parameters:
          - name: stream
            in: query
            description: Answer with the task's events, past and future.
            schema: { type: boolean }
          - name: starting_after
            in: query
            description: Leave out the events up to and including this sequence number.
            schema: { type: integer }
          - $ref: '#/components/parameters/LastEventId'
        responses:
          '200':
            content:
              text/event-stream:
                schema: { type: string }
                x-specloom-item: { $ref: '#/components/schemas/Event' }

- id: harness-event-feed
  conflict: The prose has a live feed at `/v1/harnesses/{id}/events`. OpenAPI lacks it.
  decision: It streams the events of the caller's tasks on that harness.
  lands_in: generated/src/uhp
  tests: [harness_feed_carries_a_task]
  actions:
    - target: $.paths
      update:
        /v1/harnesses/{harness_id}/events:
          parameters:
            - $ref: '#/components/parameters/HarnessId'
          get:
            tags: [Tasks]
            operationId: streamHarnessEvents
            summary: Follows all of the caller's tasks on a harness.
            responses:
              '200':
                description: Their events, interleaved. Each task numbers its own.
                content:
                  text/event-stream:
                    schema: { type: string }
                    x-specloom-item: { $ref: '#/components/schemas/Event' }

- id: input-items-are-paged
  conflict: >-
    OpenAPI returns a task's input items in one list. The `openai` client asks for more pages until
    it is told `has_more` is false.
  decision: The list takes `after`, `limit` and `order`, and says whether more follow.
  lands_in: generated/src/uhp
  tests: [input_items_come_in_pages]
  actions:
    - target: $.paths['/v1/responses/{response_id}/input_items'].get
      update:
        parameters:
          - { name: after, in: query, description: Start after the item with this id., schema: { type: string } }
          - { name: limit, in: query, description: The most items to return., schema: { type: integer, minimum: 1 } }
          - { name: order, in: query, schema: { type: string, enum: [asc, desc] } }
    - target: $.paths['/v1/responses/{response_id}/input_items'].get.responses['200'].content['application/json'].schema.properties
      update:
        has_more: { type: boolean, default: false, x-always-write: true }
        first_id: { type: [string, 'null'], x-always-write: true }
        last_id: { type: [string, 'null'], x-always-write: true }

- id: models-are-also-a-list
  conflict: UHP groups `/v1/models` by backend. The `openai` client reads only a flat `data` list there.
  decision: The catalogue has both.
  lands_in: generated/src/uhp
  tests: [model_catalogue_has_a_flat_list]
  checks: [H-03]
  actions:
    - target: $.components.schemas.ModelCatalog.properties
      update:
        object: { type: string, const: list }
        data:
          type: array
          description: The same models in one list.
          items: { $ref: '#/components/schemas/Model' }

- id: share-links-have-a-route
  conflict: The prose has a share's `url` serve a view without a token, and leaves its path and shape open.
  decision: The link is `/v1/shares/{id}`, and the view is the session with its turns.
  lands_in: generated/src/uhp
  tests: [only_discovery_and_share_links_need_no_token]
  checks: [R-01, R-04, R-05]
  actions:
    - target: $.components.schemas
      update:
        SharedSession:
          type: object
          description: What a share link shows.
          required: [object, session, turns]
          properties:
            object: { type: string, const: session.shared }
            session: { $ref: '#/components/schemas/Session' }
            turns: { type: array, items: { $ref: '#/components/schemas/TurnItem' } }
    - target: $.paths
      update:
        /v1/shares/{share_id}:
          parameters:
            - { name: share_id, in: path, required: true, schema: { type: string } }
          get:
            tags: [Sharing]
            operationId: getSharedSession
            summary: Opens a share link. Needs no token.
            security: []
            responses:
              '200':
                description: The shared session.
                content:
                  application/json:
                    schema: { $ref: '#/components/schemas/SharedSession' }

- id: optional-features-have-their-own-tags
  conflict: >-
    OpenAPI files harness management and sharing under the same tags as routes that every server
    has. The prose makes each a capability that a server may lack.
  decision: Each has a tag of its own, and so a trait of its own in the generated server.
  lands_in: generated/src/uhp
  tests: [optional_features_have_their_own_tags]
  actions:
    - target: $.tags
      update:
        - { name: HarnessManagement, description: 'Creating, changing and deleting harnesses.' }
        - { name: Sharing, description: Links that show a session without a token. }
    - target: $.paths.*[?@.operationId == 'createHarness' || @.operationId == 'updateHarness' || @.operationId == 'deleteHarness' || @.operationId == 'getSkillFiles'].tags
      remove: true
    - target: $.paths.*[?@.operationId == 'createHarness' || @.operationId == 'updateHarness' || @.operationId == 'deleteHarness' || @.operationId == 'getSkillFiles']
      update: { tags: [HarnessManagement] }
    - target: $.paths['/v1/sessions/{session_id}/share']['post','get','delete'].tags
      remove: true
    - target: $.paths['/v1/sessions/{session_id}/share']['post','get','delete']
      update: { tags: [Sharing] }

- id: writes-take-an-idempotency-key
  conflict: >-
    OpenAPI has `Idempotency-Key` on tasks alone. The prose also has it on creating a harness and on
    writing memory records.
  decision: Those operations take the header.
  lands_in: generated/src/uhp
  tests: [writes_of_the_prose_take_an_idempotency_key]
  checks: [F-10]
  actions:
    - target: $.components.parameters
      update:
        IdempotencyKey:
          name: Idempotency-Key
          in: header
          description: A repeat with the same key gets the first result and writes nothing.
          schema: { type: string, maxLength: 255 }
    - target: $.paths.*[?@.operationId == 'createHarness' || @.operationId == 'observeMemory' || @.operationId == 'rememberRecord' || @.operationId == 'reviseMemoryRecord' || @.operationId == 'forgetMemoryRecord']
      update:
        parameters:
          - $ref: '#/components/parameters/IdempotencyKey'

- id: environment-paths-hold-slashes
  conflict: An OpenAPI path parameter is one segment. The prose and the suite address nested files with `{path}`.
  decision: That parameter takes the rest of the URL's path.
  lands_in: generated/src/uhp
  tests: [environment_path_keeps_its_slashes]
  checks: [EN-02]
  actions:
    - target: $.components.parameters.EnvironmentPath
      update: { x-specloom-slashes: true }

- id: memories-are-paged
  conflict: The prose pages the list of memories. OpenAPI gives it no cursor.
  decision: It pages as the list of records does, by `limit`, `cursor` and `next`.
  lands_in: generated/src/uhp
  tests: [memory_list_has_a_cursor]
  actions:
    - target: $.paths['/v1/memories'].get.parameters
      update:
        - { name: limit, in: query, schema: { type: integer } }
        - { name: cursor, in: query, schema: { type: string } }
    - target: $.components.schemas.MemoryList.properties
      update:
        next: { type: [string, 'null'], description: The `cursor` of the next page. }

- id: record-files-keep-their-media-type
  conflict: OpenAPI serves a record's file as `application/octet-stream`. The prose serves it under its own type.
  decision: Its own type.
  lands_in: generated/src/uhp
  tests: [record_file_has_any_media_type]
  checks: [ME-09]
  actions:
    - target: $.paths.*[?@.operationId == 'getMemoryRecordFile'].responses['200'].content['application/octet-stream']
      remove: true
    - target: $.paths.*[?@.operationId == 'getMemoryRecordFile'].responses['200'].content
      update:
        '*/*':
          schema: { type: string, format: binary }

- id: harness-base-may-be-missing
  conflict: >-
    The schema requires `base` in every harness write, which makes its absence a malformed body. The
    prose answers a create without one with `unsupported_base`, and lets no update change it.
  decision: It is optional on the wire. A create without it is `unsupported_base`; an update keeps the base.
  lands_in: runtime/src/uhp/manage/write.rs
  tests: [harness_needs_a_supported_base]
  checks: [F-02]
  actions:
    - target: $.components.schemas.HarnessCreate.required
      remove: true

- id: a-read-harness-saves
  conflict: >-
    The schema writes a harness in snake case, reads it in camel case, and allows any other key. The
    prose wants a harness that is sent back as read to save, and unknown keys refused.
  decision: A write takes either spelling of a field, ignores the read-only ones, and refuses the rest.
  lands_in: runtime/src/uhp/manage/fields.rs
  tests: [harness_sent_back_as_read_loses_nothing, unknown_harness_field_is_refused_with_a_guess]
  checks: [F-04, P-05]

- id: credentials-are-masked
  conflict: >-
    The schema reads an MCP server back with its `auth` and `headers`. The prose forbids echoing a
    credential, and also wants a harness to survive being read and sent back.
  decision: Each value reads as a mask. Sending the mask back keeps the value, while the URL is unchanged.
  lands_in: runtime/src/uhp/manage/servers.rs
  tests: [credentials_are_kept_and_never_read_back]
  checks: [F-06]

- id: retired-harnesses-can-be-restored
  conflict: The prose promises a restore within a stated window and leaves its route open. OpenAPI has none.
  decision: A `POST` to the harness's `restore` brings it back with its sessions.
  lands_in: runtime/src/uhp/manage/retire.rs
  tests: [retired_harness_comes_back_with_its_sessions]
  checks: [F-09]
  actions:
    - target: $.paths
      update:
        /v1/harnesses/{harness_id}/restore:
          parameters:
            - $ref: '#/components/parameters/HarnessId'
          post:
            tags: [HarnessManagement]
            operationId: restoreHarness
            summary: Brings a deleted harness back with its sessions, until its `restorableUntil`.
            responses:
              '200':
                description: The harness as it was.
                content:
                  application/json:
                    schema: { $ref: '#/components/schemas/Harness' }

- id: exported-names-are-valid
  conflict: >-
    The prose says that its recipe for an exported plugin's name always gives a valid one. It does
    not for a harness whose name is long, or starts or ends with a full stop.
  decision: The result is also cut to 64 characters and trimmed to letters and digits at both ends.
  lands_in: runtime/src/uhp/manage/export.rs
  tests: [exported_name_is_always_valid]
  checks: [P-06]

- id: declared-packages-have-two-names
  conflict: The prose has a client write an environment's `declared`. The schema calls the written field `packages`.
  decision: A write takes either.
  lands_in: runtime/src/uhp/environments/settings.rs
  tests: [declared_packages_are_written_by_either_name]

- id: slugs-belong-to-a-principal
  conflict: >-
    The prose refuses a slug that another environment occupies, and also forbids revealing what
    another principal has.
  decision: A slug is unique among its owner's environments. Each session has its own mounts, so none collide.
  lands_in: runtime/src/uhp/environments
  tests: [slug_is_unique_for_its_owner_only]
  checks: [EN-01]

- id: unsafe-members-are-dropped
  conflict: >-
    The prose refuses a path that leads out of an environment's root, and has an import drop such
    members and carry on, which with `replace` could leave nothing of the source.
  decision: They are dropped and counted. An archive that holds no other file is refused.
  lands_in: runtime/src/uhp/environments/archive.rs
  tests: [unsafe_members_never_land]

- id: unknown-manager-is-a-bad-request
  conflict: The prose gives `environment_invalid` the status 422. OpenAPI and the suite want 400 from the package check.
  decision: The package check answers 400, and every other operation 422.
  lands_in: runtime/src/uhp/environments/index.rs
  tests: [package_check_refuses_what_is_no_package]
  checks: [EN-09]

- id: some-bases-mount-nothing
  conflict: >-
    The prose has no error for an environment on a base that cannot mount one, and wants a server's
    own codes prefixed. The suite knows that case as `environment_unsupported`.
  decision: The harness is saved, and its task is refused with 400 and the suite's code.
  lands_in: runtime/src/uhp/environments/turn.rs
  tests: [task_is_refused_unless_its_environment_can_be_mounted]
  checks: [EN-05, EN-07]

- id: every-failure-is-an-envelope
  conflict: >-
    OpenAPI lists a few error statuses for each operation, and none for some. The prose lets any
    operation fail with any status, always with the same body.
  decision: Every operation has the error envelope as its default response.
  lands_in: generated/src/uhp
  tests: [every_operation_can_fail_with_an_envelope]
  checks: [A-02, E-01]
  actions:
    - target: $.components.responses
      update:
        Failure:
          description: The request failed.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/ErrorEnvelope' }
    - target: $.paths.*.*.responses
      update:
        default: { $ref: '#/components/responses/Failure' }

- id: malformed-parts-are-invalid
  conflict: >-
    The schema requires `file.id` in a record's part, so a part without one is a malformed body,
    which is a 400. The suite wants 422.
  decision: Such a part decodes, and the server refuses it with `memory_invalid` like any other bad part.
  lands_in: runtime/src/uhp/memories/record/draft.rs
  tests: [bad_records_are_refused_by_field]
  checks: [ME-09]
  actions:
    - target: $.components.schemas.MemoryContentPart.properties.file.required
      remove: true

- id: record-types-are-core-or-prefixed
  conflict: >-
    The prose calls any type but the six core ones an extension, and later wants extensions to start
    with `x.`. The schema takes any string, or none.
  decision: A type is core or starts with `x.`, so that a misspelt one is refused. Left out, it is `fact`.
  lands_in: runtime/src/uhp/memories/provider.rs
  tests: [bad_records_are_refused_by_field, extension_types_and_parts_are_carried_unchanged]

- id: hidden-memories-leave-no-trace
  conflict: >-
    The prose forbids revealing a memory on which the caller holds nothing. It also has a memory name
    its parent, a list of grants name the memory of each, and a deletion name all that went.
  decision: >-
    Secrecy wins. A hidden parent reads as null, and writing that null back moves nothing. Counts,
    grants and deleted ids leave hidden memories out, though a deletion still takes them.
  lands_in: runtime/src/uhp/memories/tree
  tests: [granted_branch_shows_nothing_above_it, restricted_child_is_hidden_even_from_its_parents_owner]
  checks: [ME-01, ME-08]

- id: writing-is-not-reading
  conflict: OpenAPI answers a revision or a forgetting with the record. The prose gives `write` no right to read.
  decision: A caller without `read` gets the record's id, type, version and status, and nothing that it says.
  lands_in: runtime/src/uhp/memories/record/mod.rs
  tests: [writer_who_may_not_read_is_shown_no_content]

- id: contradicting-takes-write
  conflict: >-
    The prose keeps `contradicts` on both records and through revisions. It also lets a writer refer
    to what it may not read, and lets a reviser set the references that it can see.
  decision: >-
    The other record gets or loses the reference only if the writer holds `write` there. A revision
    keeps it unless it gives `references` without it.
  lands_in: runtime/src/uhp/memories/record/references.rs
  tests: [contradiction_is_kept_on_both_records_until_withdrawn, reader_cannot_mark_a_record_as_contradicted]
  checks: [ME-12]

- id: questions-are-matched-by-their-words
  conflict: >-
    The prose defines `query` as a search by meaning and forbids approximating in silence. Clients and
    agents send `query` whatever the provider declares.
  decision: >-
    The built-in provider does not declare the signal and reports `query:not_supported`, but ranks
    records by the words that they share with the question.
  lands_in: runtime/src/uhp/memories/search/mod.rs
  tests: [question_is_ranked_by_its_rare_words_and_reported_as_degraded]
  checks: [ME-03, ME-04]

- id: filters-have-a-grammar
  conflict: The prose promises equality, range and membership, and names only `eq`. The schema takes any object.
  decision: >-
    The operators are `eq`, `ne`, `gt`, `gte`, `lt`, `lte`, `in`, `nin` and `contains`, joined by
    `and`, `or` and `not`. Anything else is `memory_invalid`.
  lands_in: runtime/src/uhp/memories/search/filter.rs
  tests: [filters_select_by_field]
  checks: [ME-04]

- id: ended-records-do-not-stand
  conflict: >-
    The prose primes every active standing record, and has one apply until it is changed. A fact that
    a later value ended is still active.
  decision: A record whose `valid_to` has passed is not primed.
  lands_in: runtime/src/uhp/memories/search/prime.rs
  tests: [prime_gives_what_still_stands_newest_first]
  checks: [ME-13]

- id: erasing-follows-derivation
  conflict: >-
    The prose has erasure reach whatever was derived from a record and a file's bytes. A derived record
    may lie where the caller lacks `delete`, and an upload belongs to whoever sent it.
  decision: >-
    Erasure follows `derived_from` through every version and memory. Records that the caller may not
    erase, and uploads that still exist, are named in `unreachable`.
  lands_in: runtime/src/uhp/memories/record/erase.rs
  tests: [erasure_follows_derivation_and_names_what_it_cannot_reach, file_outlives_revisions_and_goes_with_erasure]
  checks: [ME-07]

- id: agents-belong-to-their-caller
  conflict: >-
    The prose makes a harness's agent one member. It also scopes everything to a principal, and here
    all principals share the configured harnesses.
  decision: >-
    A harness is a different member for each principal, with an id that cannot be guessed. In a grant,
    `member:` and the harness's id is short for the caller's own.
  lands_in: runtime/src/uhp/memories/agent/mod.rs
  tests: [shared_harness_is_a_different_agent_for_each_principal]

- id: old-versions-are-served
  conflict: >-
    The prose lets a server refuse any version but its own. The clients on PyPI send `2026-08-11`,
    `2026-09-12` or no version, and do not negotiate.
  decision: >-
    All five published versions are served. Each only adds to the one before, so replies differ only
    in their header.
  lands_in: runtime/src/uhp/server/gate.rs
  tests:
    - every_published_version_is_served
  checks: [V-02, V-03]

- id: health-needs-no-token
  conflict: >-
    The Security chapter wants a token on everything but discovery. Load balancers probe without
    one, and the Sessions chapter has share links open without one.
  decision: >-
    `/health` and share links need no token. `/health` says only whether tasks can be taken;
    `/metrics` needs a token.
  lands_in: server/src/observe.rs
  tests:
    - health_needs_no_token_and_metrics_do
    - share_link_reads_until_it_is_revoked
  checks: [A-01, R-01]

- id: configured-harnesses-are-shared
  conflict: >-
    The Security chapter scopes a harness to the principal that created it. No principal creates the
    harnesses in a config file.
  decision: >-
    Every principal sees those. Their tasks, sessions, files and event feeds stay private.
  lands_in: runtime/src/uhp/server/harnesses.rs
  tests:
    - configured_harnesses_are_seen_by_every_principal
    - harness_feed_shows_only_the_callers_tasks
  checks: [H-01]

- id: streams-are-framed-plainly
  conflict: >-
    Server-sent events may end lines with CRLF and follow a comment with a blank line.
    `harnessrouter` then sees no events, and `openai` fails on what it takes for an empty one.
  decision: >-
    Lines end with LF. A blank line follows every event and nothing else, a keep-alive is one
    comment line, and `retry` is never sent.
  lands_in: runtime/src/uhp/server/stream.rs
  tests:
    - stream_has_no_blank_line_but_after_an_event
  checks: [S-02]

- id: items-open-empty
  conflict: >-
    The prose makes most events optional, and says nothing of repeated call ids. The `openai` client
    builds a response from the events and fails if one is missing.
  decision: >-
    A response, an item and a part each open empty before their deltas, which carry their indexes.
    Item ids never change, and a call id that an agent uses again gets a suffix.
  lands_in: runtime/src/uhp/server/output.rs
  tests:
    - items_open_empty_and_build_the_final_output
  checks: [S-03, S-05]

- id: body-asks-for-a-stream
  conflict: >-
    OpenAPI gives a task two media types, which HTTP would choose between by `Accept`. The `openai`
    client always accepts JSON alone.
  decision: >-
    The body's `stream` decides, and `Accept` is not read.
  lands_in: runtime/src/uhp/server/tasks.rs
  tests:
    - blocking_streamed_and_background_tasks_give_the_same_output
  checks: [S-01, S-08]

- id: error-events-are-flat
  conflict: >-
    The schema lets an event carry any key. The `openai` client raises on one that holds an `error`
    object.
  decision: >-
    An `error` event has `code`, `message` and `param` at its top. It carries notices, which a
    response also lists in `metadata.notices`.
  lands_in: runtime/src/uhp/server/output.rs
  tests:
    - error_event_is_flat_and_the_task_goes_on

- id: continuation-keeps-its-harness
  conflict: >-
    The Tasks chapter gives a request that names no harness the default one. The Sessions chapter
    keeps a session on its own, and clients name none when they continue.
  decision: >-
    A continuation runs on its session's harness. Only a new session gets the default.
  lands_in: runtime/src/uhp/server/request.rs
  tests:
    - continuation_keeps_its_harness_files_and_conversation
  checks: [C-01]

- id: blind-retries-are-warned-off
  conflict: >-
    The prose forbids repeating a task without an idempotency key. The `openai` client repeats one
    after 409 and 5xx, with no key.
  decision: >-
    A refusal carries `x-should-retry` set to false unless the same request is safe to repeat and
    may soon succeed; then it carries `Retry-After`.
  lands_in: runtime/src/uhp/server/error.rs
  tests:
    - busy_session_refuses_and_warns_off_blind_retries
    - full_disk_gives_an_envelope_and_the_server_carries_on

- id: bodies-that-clients-send
  conflict: >-
    OpenAPI gives a cancel no body, and lists `file` first in an upload. The `openai` client marks
    an empty cancel as JSON, and sends `purpose` first.
  decision: >-
    Both are accepted.
  lands_in: runtime/src/uhp/server/files.rs
  tests:
    - cancel_keeps_the_text_and_the_session
    - files_arrive_inline_or_by_upload
  checks: [C-02, X-09]

- id: key-names-the-work
  conflict: >-
    The Tasks chapter answers any repeat of an idempotency key with the first result. The Errors
    chapter refuses a key that returns with another request.
  decision: >-
    A repeat that asks for other work gets `idempotency_key_reused`. One that differs only in
    `stream` or `background` gets the first task, delivered as it now asks.
  lands_in: runtime/src/uhp/server/request.rs
  tests:
    - key_names_the_work_and_not_its_delivery
    - racing_repeats_run_once
    - idempotency_key_holds_across_a_restart

- id: budgets-end-incomplete
  conflict: >-
    The Errors chapter has `timeout` and `cancelled` as error codes of a response. The Lifecycle
    chapter ends a spent budget as `incomplete`, and the Tasks chapter allows an `error` only when a
    task failed.
  decision: >-
    A spent budget is `incomplete` with its reason, a cancelled task is `cancelled`, and neither has
    an `error`.
  lands_in: runtime/src/uhp/server/response.rs
  tests:
    - spent_budget_is_incomplete
    - cancel_keeps_the_text_and_the_session
  checks: [T-12]

- id: unknown-models-fall-back
  conflict: >-
    The prose lets a server either refuse a model that it cannot run or replace it. Clients of the
    Responses API habitually name one.
  decision: >-
    The harness's default runs, and `metadata` reports the substitution.
  lands_in: runtime/src/uhp/server/response.rs
  tests:
    - unknown_model_is_replaced_and_reported
  checks: [T-03]

- id: input-is-never-fetched
  conflict: >-
    The Responses API takes a file or an image by URL. The prose has only data URLs and uploads, and
    does not say what an unknown `file_id` does.
  decision: >-
    Any other URL is `invalid_input`, and an unknown `file_id` is `file_not_found`. No task runs
    without a file that it was given.
  lands_in: runtime/src/uhp/server/input.rs
  tests:
    - unknown_file_is_refused_and_no_url_is_fetched
  checks: [X-05, X-09]

- id: unstored-tasks-are-not-read-back
  conflict: >-
    The prose lets a server keep or drop a response made with `store` false.
  decision: >-
    Once it has ended it is `response_not_found`.
  lands_in: runtime/src/uhp/server/tasks.rs
  tests:
    - unstored_task_is_answered_and_then_gone

- id: revoked-share-names-no-link
  conflict: >-
    OpenAPI answers a revocation with a share, which must have an `id` and a `url`, also when the
    session had none.
  decision: >-
    Revoking always succeeds, with both empty and `enabled` false. Publishing again makes a new
    link.
  lands_in: runtime/src/uhp/server/sharing.rs
  tests:
    - share_link_reads_until_it_is_revoked
  checks: [R-06, R-08]
