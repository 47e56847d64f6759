# The wire facts of UHP 2026-10-19 as HarnessRouter/harnessrouter publishes them (Apache-2.0),
# with shorter descriptions. Its faults are kept: mend them in rulings.yaml, not here.
openapi: 3.1.0
info:
  title: Unified Harness Protocol
  version: '2026-10-19'
  summary: An HTTP interface for giving tasks to coding agents.
  license: { name: Apache-2.0, identifier: Apache-2.0 }
  contact: { name: UHP maintainers, url: 'https://github.com/HarnessRouter/harnessrouter' }

servers:
  - { url: 'https://your-uhp-server', description: A placeholder for your server. }
  - { url: 'http://127.0.0.1:3000/api/harness', description: A local HarnessRouter. }

security:
  - { bearerAuth: [] }

tags:
  - { name: Discovery, description: What a server supports. }
  - { name: Harnesses, description: 'Configured agents, their bases and their models.' }
  - { name: Tasks, description: Single units of work. }
  - { name: Sessions, description: Chains of tasks that share a conversation and a folder. }
  - { name: Files, description: Uploads and artifacts. }
  - { name: Plugins, description: Bundles of MCP servers and skills. }
  - { name: Environments, description: Prebuilt projects that sessions mount. }
  - { name: Memories, description: Records that persist between sessions. }

paths:
  /v1/uhp:
    get:
      tags: [Discovery]
      operationId: getDiscovery
      summary: Says which versions and capabilities the server has. Needs no token.
      security: []
      responses:
        '200':
          description: What the server offers.
          headers:
            UHP-Version: { $ref: '#/components/headers/UHPVersion' }
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Discovery' }

  /v1/harnesses:
    get:
      tags: [Harnesses]
      operationId: listHarnesses
      summary: Lists the harnesses that the caller can use.
      responses:
        '200':
          description: Zero or more harnesses.
          content:
            application/json:
              schema:
                type: object
                required: [harnesses]
                properties:
                  harnesses: { type: array, items: { $ref: '#/components/schemas/Harness' } }
        '401': { $ref: '#/components/responses/Unauthorized' }
    post:
      tags: [Harnesses]
      operationId: createHarness
      summary: Adds a harness. Needs the `harness_management` capability.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/HarnessCreate' }
      responses:
        '200':
          description: The new harness.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Harness' }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '422': { $ref: '#/components/responses/UnprocessableEntity' }

  /v1/harnesses/{harness_id}:
    parameters:
      - { $ref: '#/components/parameters/HarnessId' }
    get:
      tags: [Harnesses]
      operationId: getHarness
      summary: Reads a harness.
      responses:
        '200':
          description: Its current settings.
          headers:
            ETag: { $ref: '#/components/headers/HarnessVersion' }
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Harness' }
        '404': { $ref: '#/components/responses/NotFound' }
    put:
      tags: [Harnesses]
      operationId: updateHarness
      summary: Replaces a harness's settings. Its id, base and creation time stay.
      parameters:
        - name: If-Match
          in: header
          required: false
          schema: { type: string }
          description: Apply the update only if the harness still has one of these ETags.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/HarnessCreate' }
      responses:
        '200':
          description: Its new settings.
          headers:
            ETag: { $ref: '#/components/headers/HarnessVersion' }
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Harness' }
        '404': { $ref: '#/components/responses/NotFound' }
        '412':
          description: '`precondition_failed`: `If-Match` is out of date, so the update was not made.'
          content:
            application/json:
              schema: { $ref: '#/components/schemas/ErrorEnvelope' }
    delete:
      tags: [Harnesses]
      operationId: deleteHarness
      summary: Removes a harness and says what became of its sessions.
      responses:
        '200':
          description: The harness is gone.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: { type: string }
                  deleted: { type: boolean }
                  sessions: { type: string, enum: [kept, retired] }
                  restorableUntil: { type: integer }
        '404': { $ref: '#/components/responses/NotFound' }
        '409':
          description: '`harness_busy`: one of its tasks is running.'
          content:
            application/json:
              schema: { $ref: '#/components/schemas/ErrorEnvelope' }

  /v1/harnesses/{harness_id}/skills/{skill_name}/files:
    parameters:
      - { $ref: '#/components/parameters/HarnessId' }
      - { $ref: '#/components/parameters/SkillName' }
    get:
      tags: [Harnesses]
      operationId: getSkillFiles
      summary: Reads a skill's whole folder.
      responses:
        '200':
          description: Each file, unaltered.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/FileList' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/harnesses/{harness_id}/plugins/{plugin_name}/files:
    parameters:
      - { $ref: '#/components/parameters/HarnessId' }
      - { $ref: '#/components/parameters/PluginName' }
    get:
      tags: [Plugins]
      operationId: getPluginFiles
      summary: Reads an installed plugin's whole package.
      responses:
        '200':
          description: Each file, unaltered.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/FileList' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/harnesses/{harness_id}/plugin:
    parameters:
      - { $ref: '#/components/parameters/HarnessId' }
    get:
      tags: [Plugins]
      operationId: exportHarnessPlugin
      summary: Packs a harness's own MCP servers and skills as a plugin, without credentials.
      responses:
        '200':
          description: A plugin that another harness can install.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Plugin' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/environments:
    get:
      tags: [Environments]
      operationId: listEnvironments
      summary: Lists environments.
      responses:
        '200':
          description: Those that the caller owns.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/EnvironmentList' }
    post:
      tags: [Environments]
      operationId: createEnvironment
      summary: Adds an environment with no files. Its name fixes its slug for good.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/EnvironmentCreate' }
      responses:
        '200':
          description: The new environment.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Environment' }
        '409': { $ref: '#/components/responses/Conflict' }
        '422': { $ref: '#/components/responses/UnprocessableEntity' }

  /v1/environments/runtimes:
    get:
      tags: [Environments]
      operationId: listEnvironmentRuntimes
      summary: Says which interpreters builds can use.
      responses:
        '200':
          description: Interpreter and system versions.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/EnvironmentRuntimes' }

  /v1/environments/packages/check:
    get:
      tags: [Environments]
      operationId: checkEnvironmentPackage
      summary: Looks a package up in its registry. A server may lack this and answer 404.
      parameters:
        - { name: manager, in: query, required: true, schema: { type: string, enum: [pip, npm, apt] } }
        - name: spec
          in: query
          required: true
          schema: { type: string }
          description: A package name, with or without a pinned version.
      responses:
        '200':
          description: The result of the look-up.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/EnvironmentPackageCheck' }
        '400': { $ref: '#/components/responses/BadRequest' }

  /v1/environments/{environment_id}:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
    get:
      tags: [Environments]
      operationId: getEnvironment
      summary: Reads an environment.
      responses:
        '200':
          description: Its current state.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Environment' }
        '404': { $ref: '#/components/responses/NotFound' }
    put:
      tags: [Environments]
      operationId: updateEnvironment
      summary: Changes an environment's settings, but never its slug.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/EnvironmentCreate' }
      responses:
        '200':
          description: Its new state.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Environment' }
        '404': { $ref: '#/components/responses/NotFound' }
    delete:
      tags: [Environments]
      operationId: deleteEnvironment
      summary: Removes an environment with all its builds, unless one is running.
      responses:
        '200':
          description: The environment is gone.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: { type: string }
                  deleted: { type: boolean, const: true }
        '404': { $ref: '#/components/responses/NotFound' }
        '409': { $ref: '#/components/responses/Conflict' }

  /v1/environments/{environment_id}/files:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
    get:
      tags: [Environments]
      operationId: listEnvironmentFiles
      summary: Lists an environment's source files and folders.
      responses:
        '200':
          description: One entry for each.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/EnvironmentFileList' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/environments/{environment_id}/files/{path}:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
      - { $ref: '#/components/parameters/EnvironmentPath' }
    get:
      tags: [Environments]
      operationId: getEnvironmentFile
      summary: Downloads a source file.
      responses:
        '200':
          description: Its contents.
          content:
            '*/*': { schema: { type: string, format: binary } }
        '404': { $ref: '#/components/responses/NotFound' }
    put:
      tags: [Environments]
      operationId: putEnvironmentFile
      summary: Stores a source file, making its folders. Sessions see it after the next build.
      requestBody: { required: true, content: { '*/*': { schema: { type: string, format: binary } } } }
      responses:
        '200':
          description: The file is stored.
          content:
            application/json:
              schema:
                type: object
                properties:
                  path: { type: string }
                  bytes: { type: integer }
                  dir: { type: boolean }
        '404': { $ref: '#/components/responses/NotFound' }
        '413': { $ref: '#/components/responses/PayloadTooLarge' }
        '422': { $ref: '#/components/responses/UnprocessableEntity' }
    delete:
      tags: [Environments]
      operationId: deleteEnvironmentFile
      summary: Deletes a source file, or a folder with all that it holds.
      responses:
        '200':
          description: The path is gone.
          content:
            application/json:
              schema:
                type: object
                properties:
                  path: { type: string }
                  deleted: { type: boolean }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/environments/{environment_id}/directories:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
    post:
      tags: [Environments]
      operationId: makeEnvironmentDirectory
      summary: Adds a folder to the source.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path]
              properties:
                path: { type: string }
      responses:
        '200':
          description: The folder exists.
          content:
            application/json:
              schema:
                type: object
                properties:
                  path: { type: string }
                  dir: { type: boolean, const: true }
        '404': { $ref: '#/components/responses/NotFound' }
        '422': { $ref: '#/components/responses/UnprocessableEntity' }

  /v1/environments/{environment_id}/import:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
    post:
      tags: [Environments]
      operationId: importEnvironment
      summary: Fills the source from a zip, a tar or a git repository.
      parameters:
        - { name: replace, in: query, schema: { type: integer, enum: [0, 1], default: 0 } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/EnvironmentImport' }
          '*/*': { schema: { type: string, format: binary } }
      responses:
        '200':
          description: Counts of what was written and left out.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/EnvironmentImportResult' }
        '404': { $ref: '#/components/responses/NotFound' }
        '413': { $ref: '#/components/responses/PayloadTooLarge' }
        '422': { $ref: '#/components/responses/UnprocessableEntity' }

  /v1/environments/{environment_id}/build:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
    post:
      tags: [Environments]
      operationId: buildEnvironment
      summary: Starts the next build and answers without waiting. On success it becomes active.
      responses:
        '200':
          description: The running build.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/EnvironmentBuild' }
        '404': { $ref: '#/components/responses/NotFound' }
        '409': { $ref: '#/components/responses/Conflict' }

  /v1/environments/{environment_id}/builds/{version}:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
      - { $ref: '#/components/parameters/BuildVersion' }
    get:
      tags: [Environments]
      operationId: getEnvironmentBuild
      summary: Reads a build and its log.
      responses:
        '200':
          description: Its current state.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/EnvironmentBuild' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/environments/{environment_id}/versions:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
    get:
      tags: [Environments]
      operationId: listEnvironmentVersions
      summary: Lists an environment's builds.
      responses:
        '200':
          description: All builds and the active one's number.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: { type: string }
                  active: { type: [integer, 'null'] }
                  versions: { type: array, items: { $ref: '#/components/schemas/EnvironmentVersion' } }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/environments/{environment_id}/versions/{version}/activate:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
      - { $ref: '#/components/parameters/BuildVersion' }
    post:
      tags: [Environments]
      operationId: activateEnvironmentVersion
      summary: Points sessions at a finished build.
      responses:
        '200':
          description: The environment after the switch.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Environment' }
        '404': { $ref: '#/components/responses/NotFound' }
        '409': { $ref: '#/components/responses/Conflict' }

  /v1/environments/{environment_id}/harnesses:
    parameters:
      - { $ref: '#/components/parameters/EnvironmentId' }
    get:
      tags: [Environments]
      operationId: listEnvironmentHarnesses
      summary: Lists the harnesses that use an environment.
      responses:
        '200':
          description: A short entry for each.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: { type: string }
                  harnesses:
                    type: array
                    items:
                      type: object
                      properties:
                        id: { type: string }
                        name: { type: string }
                        base: { type: string }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories:
    get:
      parameters:
        - { name: parent, in: query, schema: { type: string } }
        - { name: ancestor, in: query, schema: { type: string } }
        - name: granted
          in: query
          schema: { type: boolean }
          description: List each place where the caller's privileges begin or change.
      tags: [Memories]
      operationId: listMemories
      summary: 'Lists visible memories: the caller''s entry points, unless a parameter says otherwise.'
      responses:
        '200':
          description: The matching memories.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryList' }
        '404': { $ref: '#/components/responses/NotFound' }
    post:
      tags: [Memories]
      operationId: createMemory
      summary: Adds a memory. Under a parent, this takes `create` there.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryCreate' }
      responses:
        '200':
          description: The new memory.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Memory' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/providers:
    get:
      tags: [Memories]
      operationId: listMemoryProviders
      summary: Lists memory providers with their capabilities.
      responses:
        '200':
          description: One entry for each.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryProviderList' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/types:
    get:
      tags: [Memories]
      operationId: listMemoryTypes
      summary: Lists record types, core and added.
      responses:
        '200':
          description: One entry for each.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryTypeList' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    get:
      tags: [Memories]
      operationId: getMemory
      summary: Reads a memory. Takes `read`.
      responses:
        '200':
          description: Its current state.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Memory' }
        '404': { $ref: '#/components/responses/NotFound' }
    put:
      tags: [Memories]
      operationId: updateMemory
      summary: Edits a memory. Takes `write`, and `delete` to move or restrict it.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryUpdate' }
      responses:
        '200':
          description: Its new state.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Memory' }
        '404': { $ref: '#/components/responses/NotFound' }
    delete:
      tags: [Memories]
      operationId: deleteMemory
      summary: Removes a memory with everything in and under it. Takes `delete`.
      responses:
        '200':
          description: The ids removed.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryDeleted' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/grants:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    get:
      tags: [Memories]
      operationId: listMemoryGrants
      summary: Lists the grants that reach a memory. Takes `delete`.
      responses:
        '200':
          description: Own and inherited grants.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryGrantList' }
        '404': { $ref: '#/components/responses/NotFound' }
    post:
      tags: [Memories]
      operationId: createMemoryGrant
      summary: Sets one principal's privileges on a memory. Takes `delete`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryGrantCreate' }
      responses:
        '200':
          description: The grant now in force.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryGrant' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/grants/{grant_id}:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { name: grant_id, in: path, required: true, schema: { type: string } }
    delete:
      tags: [Memories]
      operationId: deleteMemoryGrant
      summary: Withdraws a grant. Takes `delete`.
      responses:
        '200':
          description: The grant is gone.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Deleted' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/observe:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    post:
      tags: [Memories]
      operationId: observeMemory
      summary: Hands raw episodes to the provider. Takes `write`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryObserve' }
      responses:
        '200':
          description: The records written.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecordList' }
        '202':
          description: Work goes on in the job that the body names.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecordList' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/jobs/{job_id}:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { name: job_id, in: path, required: true, schema: { type: string } }
    get:
      tags: [Memories]
      operationId: getMemoryJob
      summary: Reads the progress of deferred work on episodes. Takes `read`.
      responses:
        '200':
          description: Its current state.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryJob' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/prime:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    get:
      tags: [Memories]
      operationId: primeMemory
      summary: Reads as many standing records as fit a budget, latest first. Takes `read`.
      parameters:
        - { name: budget, in: query, schema: { type: integer, minimum: 1 } }
        - { name: depth, in: query, schema: { type: integer, minimum: 0 } }
      responses:
        '200':
          description: The records that fit.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryPrime' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/records:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    get:
      parameters:
        - { name: type, in: query, schema: { type: string } }
        - { name: as_of, in: query, schema: { type: string } }
        - { name: include, in: query, schema: { type: string, enum: [active, all] } }
        - { name: limit, in: query, schema: { type: integer } }
        - { name: cursor, in: query, schema: { type: string } }
      tags: [Memories]
      operationId: listMemoryRecords
      summary: Pages through a memory's own records. Takes `read`.
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecordList' }
        '404': { $ref: '#/components/responses/NotFound' }
    post:
      tags: [Memories]
      operationId: rememberRecord
      summary: Stores a record as given. Takes `write`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryRecordCreate' }
      responses:
        '200':
          description: The stored record.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecord' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/records/{record_id}:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { $ref: '#/components/parameters/MemoryRecordId' }
    get:
      parameters:
        - { name: as_of, in: query, schema: { type: string } }
      tags: [Memories]
      operationId: getMemoryRecord
      summary: Reads a record. Takes `read`.
      responses:
        '200':
          description: The version asked for.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecord' }
        '404': { $ref: '#/components/responses/NotFound' }
    patch:
      tags: [Memories]
      operationId: reviseMemoryRecord
      summary: Adds a version to a record. Takes `write`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryRecordRevise' }
      responses:
        '200':
          description: The new version.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecord' }
        '404': { $ref: '#/components/responses/NotFound' }
    delete:
      tags: [Memories]
      operationId: forgetMemoryRecord
      summary: Marks a record forgotten and keeps its history. Takes `write`.
      responses:
        '200':
          description: The forgotten record.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecord' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/records/{record_id}/content/{index}:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { $ref: '#/components/parameters/MemoryRecordId' }
      - { name: index, in: path, required: true, schema: { type: integer, minimum: 0 } }
    get:
      tags: [Memories]
      operationId: getMemoryRecordFile
      summary: Downloads a file that a record's content names. Takes `read`.
      responses:
        '200':
          description: Its contents.
          content:
            application/octet-stream: { schema: { type: string, format: binary } }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/records/{record_id}/history:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { $ref: '#/components/parameters/MemoryRecordId' }
    get:
      tags: [Memories]
      operationId: getMemoryRecordHistory
      summary: Lists a record's versions in the order written. Takes `read`.
      responses:
        '200':
          description: Every kept version.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecordList' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/records/{record_id}/operations/{name}:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { $ref: '#/components/parameters/MemoryRecordId' }
      - { name: name, in: path, required: true, schema: { type: string } }
    post:
      tags: [Memories]
      operationId: operateMemoryRecord
      summary: Calls an operation defined by a record's type.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/FreeObject' }
      responses:
        '200':
          description: Its result.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryOperationResult' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/recall:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    post:
      tags: [Memories]
      operationId: recallMemory
      summary: Searches a memory and its readable descendants. Takes `read`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryRecallRequest' }
      responses:
        '200':
          description: Ranked hits, and the neighbours to try next.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecall' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/graph:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    post:
      tags: [Memories]
      operationId: graphMemory
      summary: Reads records with the references that join them. Takes `read`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryGraphRequest' }
      responses:
        '200':
          description: Nodes and edges.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryGraph' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/erase:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    post:
      tags: [Memories]
      operationId: eraseMemoryRecords
      summary: Destroys records beyond recovery. Takes `delete`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryErase' }
      responses:
        '200':
          description: What was and was not destroyed.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryErasure' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/queries:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    get:
      tags: [Memories]
      operationId: listMemoryQueries
      summary: Lists a memory's saved queries. Takes `read`.
      responses:
        '200':
          description: One entry for each.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryQueryList' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/queries/{name}:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { name: name, in: path, required: true, schema: { type: string } }
    put:
      tags: [Memories]
      operationId: defineMemoryQuery
      summary: Saves a query under a name. Takes `write`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryQuery' }
      responses:
        '200':
          description: The saved query.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryQuery' }
        '404': { $ref: '#/components/responses/NotFound' }
    post:
      tags: [Memories]
      operationId: runMemoryQuery
      summary: Runs a saved query.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryQueryRun' }
      responses:
        '200':
          description: Its hits.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecall' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/query:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    post:
      tags: [Memories]
      operationId: freeMemoryQuery
      summary: Runs an unsaved query, if the provider allows those.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryFreeQuery' }
      responses:
        '200':
          description: Its hits.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecall' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/snapshots:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    get:
      tags: [Memories]
      operationId: listMemorySnapshots
      summary: Lists a memory's snapshots. Takes `read`.
      responses:
        '200':
          description: One entry for each.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemorySnapshotList' }
        '404': { $ref: '#/components/responses/NotFound' }
    post:
      tags: [Memories]
      operationId: createMemorySnapshot
      summary: Labels the current time, for later reads with `as_of`. Takes `write`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemorySnapshotCreate' }
      responses:
        '200':
          description: The new snapshot.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemorySnapshot' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/consolidations:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
    get:
      tags: [Memories]
      operationId: listMemoryConsolidations
      summary: Lists consolidations, latest first. Takes `read`.
      responses:
        '200':
          description: One entry for each.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryConsolidationList' }
        '404': { $ref: '#/components/responses/NotFound' }
    post:
      tags: [Memories]
      operationId: startMemoryConsolidation
      summary: Asks the provider to consolidate. Takes `write`.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/MemoryConsolidationStart' }
      responses:
        '200':
          description: The new run.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryConsolidation' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/consolidations/{run_id}:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { name: run_id, in: path, required: true, schema: { type: string } }
    get:
      tags: [Memories]
      operationId: getMemoryConsolidation
      summary: Reads a consolidation. Takes `read`.
      responses:
        '200':
          description: Its current state.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryConsolidation' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/consolidations/{run_id}/changes:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { name: run_id, in: path, required: true, schema: { type: string } }
    get:
      tags: [Memories]
      operationId: listMemoryConsolidationChanges
      summary: Lists the records that a consolidation touched. Takes `read`.
      responses:
        '200':
          description: Those records.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryRecordList' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/memories/{memory_id}/consolidations/{run_id}/revert:
    parameters:
      - { $ref: '#/components/parameters/MemoryId' }
      - { name: run_id, in: path, required: true, schema: { type: string } }
    post:
      tags: [Memories]
      operationId: revertMemoryConsolidation
      summary: Undoes a consolidation with new versions. Takes `delete`.
      responses:
        '200':
          description: The reverted run.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/MemoryConsolidation' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/harnesses/{harness_id}/memories:
    parameters:
      - { name: harness_id, in: path, required: true, schema: { type: string } }
    get:
      tags: [Memories]
      operationId: listHarnessMemories
      summary: Says which memories a harness's agent holds, and how it uses them.
      responses:
        '200':
          description: Grants and settings.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/HarnessMemories' }
        '404': { $ref: '#/components/responses/NotFound' }
    put:
      tags: [Memories]
      operationId: setHarnessMemories
      summary: Changes how a harness's agent uses memories. Grants nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/HarnessMemorySettings' }
      responses:
        '200':
          description: Grants and settings.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/HarnessMemories' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/models:
    get:
      tags: [Harnesses]
      operationId: listModels
      summary: Lists every model.
      responses:
        '200':
          description: The models of each backend.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/ModelCatalog' }
        '401': { $ref: '#/components/responses/Unauthorized' }

  /v1/bases:
    get:
      tags: [Harnesses]
      operationId: listBases
      summary: Lists the agent runtimes that the server knows, ready or not.
      responses:
        '200':
          description: The bases and the default budgets.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/BaseCatalog' }
        '401': { $ref: '#/components/responses/Unauthorized' }

  /v1/harnesses/{harness_id}/models:
    parameters:
      - { $ref: '#/components/parameters/HarnessId' }
    get:
      tags: [Harnesses]
      operationId: listHarnessModels
      summary: Lists one harness's models.
      responses:
        '200':
          description: Its models and which is the default.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/HarnessModels' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/responses:
    post:
      tags: [Tasks]
      operationId: createResponse
      summary: Starts a task. Repeat a request only with the same `Idempotency-Key`.
      parameters:
        - name: Idempotency-Key
          in: header
          required: false
          schema: { type: string, maxLength: 255 }
          description: A repeat with the same key gets the first result and runs nothing.
        - name: UHP-Version
          in: header
          required: false
          schema: { type: string, examples: ['2026-08-11'] }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/CreateResponseRequest' }
      responses:
        '200':
          description: The task's response, or its events if `stream` is true.
          headers:
            UHP-Version: { $ref: '#/components/headers/UHPVersion' }
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Response' }
            text/event-stream: { schema: { type: string } }
        '401': { $ref: '#/components/responses/Unauthorized' }
        '404': { $ref: '#/components/responses/NotFound' }
        '409': { $ref: '#/components/responses/Conflict' }
        '422': { $ref: '#/components/responses/UnprocessableEntity' }
        '429': { $ref: '#/components/responses/RateLimited' }

  /v1/responses/{response_id}:
    parameters:
      - { $ref: '#/components/parameters/ResponseId' }
    get:
      tags: [Tasks]
      operationId: getResponse
      summary: Reads a task's response.
      responses:
        '200':
          description: Its current state.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Response' }
        '404': { $ref: '#/components/responses/NotFound' }
    delete:
      tags: [Tasks]
      operationId: deleteResponse
      summary: Removes a response. A running task goes on.
      responses:
        '200':
          description: The response is gone.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: { type: string }
                  deleted: { type: boolean }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/responses/{response_id}/input_items:
    parameters:
      - { $ref: '#/components/parameters/ResponseId' }
    get:
      tags: [Tasks]
      operationId: getResponseInputItems
      summary: Reads what a task was asked.
      responses:
        '200':
          description: The items of its input.
          content:
            application/json:
              schema:
                type: object
                properties:
                  object: { type: string, const: list }
                  data: { type: array, items: { type: object, additionalProperties: true } }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/responses/{response_id}/cancel:
    parameters:
      - { $ref: '#/components/parameters/ResponseId' }
    post:
      tags: [Sessions]
      operationId: cancelResponse
      summary: Stops a task. On a finished one it succeeds and does nothing.
      responses:
        '200':
          description: The task's response.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Response' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/sessions:
    get:
      tags: [Sessions]
      operationId: listSessions
      summary: Pages through sessions.
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100, default: 20 } }
        - { name: cursor, in: query, schema: { type: string } }
        - name: harness
          in: query
          schema: { type: string }
          description: Only the sessions of the harness with this id.
      responses:
        '200':
          description: One page.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/SessionList' }
        '401': { $ref: '#/components/responses/Unauthorized' }

  /v1/sessions/{session_id}:
    parameters:
      - { $ref: '#/components/parameters/SessionId' }
    get:
      tags: [Sessions]
      operationId: getSession
      summary: Reads a session.
      responses:
        '200':
          description: Its current state.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Session' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/sessions/{session_id}/turns:
    parameters:
      - { $ref: '#/components/parameters/SessionId' }
    get:
      tags: [Sessions]
      operationId: getSessionTurns
      summary: Reads a session's transcript.
      responses:
        '200':
          description: Its turns in the order run.
          content:
            application/json:
              schema:
                type: object
                properties:
                  turns: { type: array, items: { $ref: '#/components/schemas/TurnItem' } }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/sessions/{session_id}/share:
    parameters:
      - { $ref: '#/components/parameters/SessionId' }
    post:
      tags: [Sessions]
      operationId: shareSession
      summary: Makes a link that shows the session to anyone who has it.
      requestBody:
        required: false
        content:
          application/json:
            schema:
              type: object
              properties:
                enabled: { type: boolean, default: true }
              additionalProperties: true
      responses:
        '200':
          description: The link.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/SessionShare' }
        '404': { $ref: '#/components/responses/NotFound' }
    get:
      tags: [Sessions]
      operationId: getSessionShare
      summary: Reads a session's link.
      responses:
        '200':
          description: The link.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/SessionShare' }
        '404': { $ref: '#/components/responses/NotFound' }
    delete:
      tags: [Sessions]
      operationId: revokeSessionShare
      summary: Disables all of a session's links.
      responses:
        '200':
          description: The disabled link.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/SessionShare' }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/sessions/{session_id}/cancel:
    parameters:
      - { $ref: '#/components/parameters/SessionId' }
    post:
      tags: [Sessions]
      operationId: cancelSession
      summary: Stops a session's running task, if it has one.
      responses:
        '200':
          description: The request was taken.
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: { type: string }
                  status: { type: string }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/files:
    post:
      tags: [Files]
      operationId: uploadFile
      summary: Stores a file that tasks can cite by id.
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: { type: string, format: binary }
                purpose: { type: string, default: user_data }
      responses:
        '200':
          description: The file's id and size.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/File' }
        '413': { $ref: '#/components/responses/PayloadTooLarge' }

  /v1/sessions/{session_id}/files:
    parameters:
      - { $ref: '#/components/parameters/SessionId' }
    get:
      tags: [Files]
      operationId: listSessionFiles
      summary: Lists the artifacts of all of a session's turns.
      responses:
        '200':
          description: One entry for each.
          content:
            application/json:
              schema:
                type: object
                required: [files]
                properties:
                  files: { type: array, items: { $ref: '#/components/schemas/File' } }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/sessions/{session_id}/files/archive:
    parameters:
      - { $ref: '#/components/parameters/SessionId' }
    get:
      tags: [Files]
      operationId: downloadSessionArchive
      summary: Downloads a session's artifacts together.
      responses:
        '200':
          description: A zip of them.
          content:
            application/zip: { schema: { type: string, format: binary } }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/containers/{container_id}/files/{file_id}/content:
    parameters:
      - { $ref: '#/components/parameters/ContainerId' }
      - { $ref: '#/components/parameters/FileId' }
    get:
      tags: [Files]
      operationId: downloadFile
      summary: Downloads one artifact.
      responses:
        '200':
          description: Its contents, under its own media type.
          headers:
            Content-Disposition: { schema: { type: string } }
            X-Content-Type-Options: { required: true, schema: { type: string, const: nosniff } }
          content:
            '*/*': { schema: { type: string, format: binary } }
        '404': { $ref: '#/components/responses/NotFound' }

  /v1/containers/{container_id}/files/{file_id}/pdf:
    parameters:
      - { $ref: '#/components/parameters/ContainerId' }
      - { $ref: '#/components/parameters/FileId' }
    get:
      tags: [Files]
      operationId: previewFile
      summary: Downloads an artifact converted to PDF, if the server converts.
      responses:
        '200':
          description: The converted document.
          content:
            application/pdf: { schema: { type: string, format: binary } }
        '404': { $ref: '#/components/responses/NotFound' }
        '501':
          description: '`preview_unavailable`: the server converts nothing.'
          content:
            application/json:
              schema: { $ref: '#/components/schemas/ErrorEnvelope' }
        '502':
          description: '`preview_failed`: this file could not be converted.'
          content:
            application/json:
              schema: { $ref: '#/components/schemas/ErrorEnvelope' }

components:
  securitySchemes: { bearerAuth: { type: http, scheme: bearer } }

  headers:
    UHPVersion:
      description: The version in which this reply is written.
      required: true
      schema: { type: string, examples: ['2026-08-11'] }
    HarnessVersion:
      description: A tag for the harness's settings, to send back in `If-Match`.
      required: false
      schema: { type: string, examples: ['"5d41402abc4b2a76b9719d911017c592"'] }

  parameters:
    MemoryId: { name: memory_id, in: path, required: true, schema: { type: string } }
    MemoryRecordId: { name: record_id, in: path, required: true, schema: { type: string } }
    EnvironmentId:
      name: environment_id
      in: path
      required: true
      schema: { type: string, pattern: ^henv_ }
    EnvironmentPath:
      name: path
      in: path
      required: true
      schema: { type: string }
      description: Where in the source, from its root.
    BuildVersion: { name: version, in: path, required: true, schema: { type: integer, minimum: 1 } }
    HarnessId: { name: harness_id, in: path, required: true, schema: { type: string, pattern: ^chrn_ } }
    SkillName: { name: skill_name, in: path, required: true, schema: { type: string } }
    PluginName: { name: plugin_name, in: path, required: true, schema: { type: string } }
    ResponseId: { name: response_id, in: path, required: true, schema: { type: string, pattern: ^resp_ } }
    SessionId: { name: session_id, in: path, required: true, schema: { type: string } }
    ContainerId: { name: container_id, in: path, required: true, schema: { type: string } }
    FileId: { name: file_id, in: path, required: true, schema: { type: string } }

  responses:
    Unauthorized:
      description: The token is absent or not accepted.
      content:
        application/json:
          schema: { $ref: '#/components/schemas/ErrorEnvelope' }
    NotFound:
      description: The object does not exist, or belongs to someone else.
      content:
        application/json:
          schema: { $ref: '#/components/schemas/ErrorEnvelope' }
    Conflict:
      description: The object's state does not allow this now.
      content:
        application/json:
          schema: { $ref: '#/components/schemas/ErrorEnvelope' }
    UnprocessableEntity:
      description: The request is well formed but cannot be served.
      content:
        application/json:
          schema: { $ref: '#/components/schemas/ErrorEnvelope' }
    PayloadTooLarge:
      description: The body is over the server's limit.
      content:
        application/json:
          schema: { $ref: '#/components/schemas/ErrorEnvelope' }
    RateLimited:
      description: The caller is over a rate limit or a quota.
      headers:
        Retry-After: { schema: { type: string } }
      content:
        application/json:
          schema: { $ref: '#/components/schemas/ErrorEnvelope' }

  schemas:
    Discovery:
      type: object
      description: What a server supports.
      required: [object, protocol, versions, default_version, conformance_class, capabilities]
      properties:
        object: { type: string, const: uhp.discovery }
        protocol: { type: string, const: uhp }
        versions:
          type: array
          description: The protocol versions on offer.
          minItems: 1
          items: { type: string }
        default_version: { type: string, description: The version of a request that names none. }
        conformance_class: { type: string, enum: [core, extended, full] }
        capabilities: { $ref: '#/components/schemas/Capabilities' }
        plugin_schemas:
          type: array
          description: The manifest `$schema` values that plugins may have.
          items: { type: string, format: uri }
          examples: [['https://agent-plugins.org/schemas/1.0.0/plugin.schema.json']]
        implementation:
          type: object
          properties:
            name: { type: string }
            version: { type: string }
          additionalProperties: true
      additionalProperties: true

    Capabilities:
      type: object
      description: Which features work. A missing key means no.
      properties:
        streaming: { type: boolean }
        sessions: { type: boolean }
        cancellation: { type: boolean }
        files_input: { type: boolean }
        files_output: { type: boolean }
        session_listing: { type: boolean }
        harness_management: { type: boolean }
        harness_retirement:
          type: boolean
          description: Deleting a harness also removes its sessions, after a grace period.
        session_sharing: { type: boolean }
        session_branching: { type: boolean, description: A task may fork a session at an earlier response. }
        idempotency: { type: boolean, description: Tasks honour `Idempotency-Key`. }
        harness_idempotency: { type: boolean, description: Harness creation honours `Idempotency-Key`. }
        input_requests: { type: boolean, description: An agent may end its turn with a question. }
        resume: { type: boolean, description: An interrupted turn may be picked up again. }
        plugins: { type: boolean, description: Harnesses take plugins. }
        environments: { type: boolean, description: Sessions can mount environments. }
        memories: { type: boolean, description: The server keeps memories. }
        input_history: { type: boolean, description: A first task may bring an earlier conversation along. }
      additionalProperties: { type: boolean }

    Harness:
      type: object
      description: An agent runtime with its settings.
      required: [id, name, base]
      properties:
        id: { type: string, pattern: ^chrn_ }
        object: { type: string, const: harness }
        name: { type: string }
        base:
          type: string
          description: Which runtime. Any string may appear.
          examples: [codex, claude-code, hermes]
        baseLabel: { type: string }
        defaultModel: { type: string }
        systemPrompt: { type: string }
        mcpServers: { type: array, items: { $ref: '#/components/schemas/McpServer' } }
        skills: { type: array, items: { $ref: '#/components/schemas/Skill' } }
        plugins:
          type: array
          description: Plugins, whose parts are not repeated in `mcpServers` and `skills`.
          items: { $ref: '#/components/schemas/Plugin' }
        environment:
          type: string
          description: The id of the environment that tasks mount by default, or empty.
        disabledTools: { type: array, items: { type: string } }
        maxStep: { type: [integer, 'null'] }
        timeoutSeconds: { type: [integer, 'null'] }
        createdAt: { type: integer, description: Milliseconds since the Unix epoch. }
      additionalProperties: true

    McpServer:
      type: object
      description: An MCP server that a harness reaches over HTTP.
      required: [name, url]
      properties:
        name: { type: string, description: What the agent calls it. }
        url: { type: string, format: uri }
        transport: { type: string, enum: [http, sse], default: http }
        enabled: { type: boolean, default: true }
        headers:
          type: object
          additionalProperties: { type: string }
        auth: { type: string, description: A bearer token or the name of a secret on the server. }
      additionalProperties: true

    PluginMcpServer:
      type: object
      description: An MCP server from a plugin. It has a `command` if its transport is `stdio`, else a `url`.
      required: [name]
      properties:
        name: { type: string }
        transport: { type: string, enum: [http, sse, stdio], default: http }
        url: { type: string, format: uri }
        headers:
          type: object
          additionalProperties: { type: string }
        command:
          type: string
          description: 'The program: a name on the search path, or `./` and a path in the plugin.'
        args:
          type: array
          description: The program's arguments, with placeholders as written.
          items: { type: string }
        env:
          type: object
          description: Variables to add for the program, with placeholders as written.
          additionalProperties: { type: string }
        cwd: { type: string, description: Where the program starts; the plugin's root if absent. }
        enabled: { type: boolean, default: true }
      allOf:
        - if:
            properties:
              transport: { const: stdio }
            required: [transport]
          then: { required: [command] }
          else: { required: [url] }
      additionalProperties: true

    Skill:
      type: object
      description: A folder of instructions and resources for the agent.
      required: [name]
      properties:
        name: { type: string }
        enabled:
          type: boolean
          description: If false the agent lacks this skill, even if its base has one so named.
          default: true
        files:
          type: array
          description: The folder's files, `SKILL.md` among them.
          items: { $ref: '#/components/schemas/SkillFile' }
        content: { type: string, description: 'The text of `SKILL.md`, when that is the only file.' }
        blob:
          type: string
          description: Stands for files that the server keeps. Send it back to keep them.
      additionalProperties: true

    SkillFile:
      type: object
      description: A file in a skill or a plugin.
      required: [path]
      properties:
        path:
          type: string
          description: Its place inside the folder.
          examples: [SKILL.md, references/codes.md, assets/logo.png]
        content: { type: string, description: Its text. }
        content_b64: { type: string, description: 'Its bytes in Base64, when it is not text.' }
      additionalProperties: true

    FileList:
      type: object
      description: The files of a skill or a plugin.
      required: [files]
      properties:
        files: { type: array, items: { $ref: '#/components/schemas/SkillFile' } }

    Plugin:
      type: object
      description: An Agent Plugins package. Clients send `files` or `blob`; the server works out the rest.
      required: [name]
      properties:
        name:
          type: string
          description: The same as in the manifest.
          pattern: ^(?!.*(--|\.\.))[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
          maxLength: 64
        enabled:
          type: boolean
          description: If false it stays installed but the agent gets none of it.
          default: true
        files:
          type: array
          description: The package's files, `plugin.json` among them.
          items: { $ref: '#/components/schemas/SkillFile' }
        blob:
          type: string
          description: Stands for files that the server keeps. Send it back to keep them.
        manifest: { $ref: '#/components/schemas/PluginManifest' }
        mcpServers:
          type: array
          description: The servers read from `mcp.json`.
          items: { $ref: '#/components/schemas/PluginMcpServer' }
        skills:
          type: array
          description: The skills read from `skills/`.
          items: { $ref: '#/components/schemas/PluginSkill' }
        skipped:
          type: array
          description: The parts that were left out.
          items: { $ref: '#/components/schemas/PluginSkipped' }
      additionalProperties: true

    PluginManifest:
      type: object
      description: The contents of `plugin.json`.
      required: [$schema, name]
      properties:
        $schema: { type: string, format: uri }
        name:
          type: string
          minLength: 1
          maxLength: 64
          pattern: ^(?!.*(--|\.\.))[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
        version: { type: string }
        description: { type: string }
        author:
          type: object
          properties:
            name: { type: string }
            email: { type: string }
            url: { type: string }
          additionalProperties: true
        homepage: { type: string }
        repository: { type: string }
        license: { type: string }
        keywords: { type: array, items: { type: string } }
        extensions:
          type: object
          description: Data for particular clients, under their reversed domain names.
          additionalProperties: { type: object }
      additionalProperties: true

    PluginSkill:
      type: object
      description: A skill inside a plugin.
      required: [name]
      properties:
        name: { type: string }
        description: { type: string }
      additionalProperties: true

    PluginSkipped:
      type: object
      description: A part of a plugin that was left out, and why.
      required: [path, reason]
      properties:
        path:
          type: string
          description: A path in the package, perhaps with a JSON Pointer after `#`.
          examples: [skills/broken, mcp.json#/mcpServers/redline]
        reason: { type: string }
      additionalProperties: true

    HarnessCreate:
      type: object
      description: The settings of a harness, as a client writes them.
      required: [base]
      properties:
        name: { type: string }
        base: { type: string }
        default_model: { type: string }
        system_prompt: { type: string }
        mcp_servers: { type: array, items: { $ref: '#/components/schemas/McpServer' } }
        skills: { type: array, items: { $ref: '#/components/schemas/Skill' } }
        plugins: { type: array, items: { $ref: '#/components/schemas/Plugin' } }
        environment: { type: string, description: 'An environment''s id, or empty for none.' }
        disabled_tools: { type: array, items: { type: string } }
        max_step: { type: [integer, 'null'] }
        timeout_seconds: { type: [integer, 'null'] }
      additionalProperties: true

    ModelCatalog:
      type: object
      description: All models, under the name of their backend.
      required: [backends]
      properties:
        backends:
          type: object
          additionalProperties:
            type: object
            required: [default, models]
            properties:
              default: { type: string }
              models: { type: array, items: { $ref: '#/components/schemas/Model' } }

    HarnessModels:
      type: object
      description: The models of one harness.
      required: [models]
      properties:
        harness_id: { type: string }
        backend: { type: string }
        default: { type: string }
        fallback: { type: string, description: A copy of `default`; use that., deprecated: true }
        models: { type: array, items: { $ref: '#/components/schemas/Model' } }

    Model:
      type: object
      description: A model that tasks can name.
      required: [id, available]
      properties:
        id: { type: string }
        label: { type: string }
        backend: { type: string }
        available: { type: boolean, description: Whether a task that names it would run on it now. }
        default: { type: boolean }
      additionalProperties: true

    BaseCatalog:
      type: object
      description: The agent runtimes that a server knows.
      required: [bases]
      properties:
        bases: { type: array, items: { $ref: '#/components/schemas/Base' } }
        runtimeDefaults:
          type: object
          description: The budgets that apply when nothing else sets them.
          properties:
            maxStep: { type: integer }
            timeoutSeconds: { type: integer }
          additionalProperties: true
        capabilities:
          type: object
          description: Features common to all bases.
          properties:
            input_history: { type: boolean }
            input_requests: { type: boolean }
          additionalProperties: true
      additionalProperties: true

    Base:
      type: object
      description: An agent runtime on which harnesses are configured.
      required: [id, object, label, backend, status, models, tools]
      properties:
        id: { type: string, description: What a harness puts in `base`. }
        object: { type: string, const: harness.base }
        label: { type: string }
        backend: { type: string, description: Its key in the model catalogue. }
        status:
          type: string
          description: Only `ready` means that tasks can run.
          examples: [ready, not_installed]
        statusReason: { type: string, description: What keeps it from being ready. }
        systemPrompt: { type: string }
        defaultModel: { type: string }
        models: { type: array, items: { $ref: '#/components/schemas/BaseModel' } }
        tools: { type: array, items: { $ref: '#/components/schemas/BaseTool' } }
        builtinSkills: { type: array, items: { $ref: '#/components/schemas/BaseSkill' } }
        builtinSkillsEnumerable: { type: boolean, description: Whether `builtinSkills` is complete. }
        takesSkills: { type: boolean }
        takesEnvironments: { type: boolean }
        takesInputRequests: { type: boolean }
      additionalProperties: true

    BaseModel:
      type: object
      description: A model that a base runs.
      required: [id, available]
      properties:
        id: { type: string }
        available: { type: boolean }
        default: { type: boolean }
        reasoning: { type: array, description: Its effort levels in rising order., items: { type: string } }
      additionalProperties: true

    BaseTool:
      type: object
      description: A tool built into a base.
      required: [name, enforcement]
      properties:
        name: { type: string, description: What to put in `disabled_tools`. }
        label: { type: string }
        enforcement:
          type: string
          description: Whether disabling removes the tool (`hard`) or only asks the agent to avoid it.
          enum: [hard, instruction]
      additionalProperties: true

    BaseSkill:
      type: object
      description: A skill built into a base.
      required: [name]
      properties:
        name: { type: string }
        title: { type: string }
        description: { type: string }
        defaultEnabled: { type: boolean }
        origin: { type: string }
      additionalProperties: true

    CreateResponseRequest:
      type: object
      description: A task to run.
      required: [input]
      properties:
        input:
          description: 'The user''s text, or a list of items: messages, an answer or a resume.'
          oneOf: [{ type: string }, { type: array, items: { type: object, additionalProperties: true } }]
        model: { type: string, description: Overrides the harness's default model. }
        metadata:
          type: object
          description: The caller's own keys, and those that choose the harness and environment.
          properties:
            harness_id: { type: string }
            environment: { type: string }
          additionalProperties: true
        stream: { type: boolean, description: Answer with events as they happen., default: false }
        previous_response_id: { type: [string, 'null'], description: Run in the session of this response. }
        branch:
          type: boolean
          description: Fork a new session at the previous response and leave the old one alone.
          default: false
        instructions: { type: string, description: Guidance for this task alone. }
        store: { type: boolean, description: Keep the response for later reads., default: true }
        max_output_tokens: { type: [integer, 'null'] }
        max_step: { type: [integer, 'null'], description: The most rounds of tool calls. }
        timeout_seconds: { type: [integer, 'null'], description: The longest that the task may run. }
        tools:
          type: array
          description: Has no effect, and is named in `metadata.ignored_fields`.
          items: { type: object, additionalProperties: true }
        include:
          type: array
          description: Has no effect, and is named in `metadata.ignored_fields`.
          items: { type: string }
        background:
          type: boolean
          description: Answer once the task is accepted, without waiting for its end.
          default: false
      additionalProperties: true

    Response:
      type: object
      description: A task's state and output.
      required: [id, object, created_at, status, output, model]
      properties:
        id: { type: string, pattern: ^resp_ }
        object: { type: string, const: response }
        created_at: { type: integer, description: Seconds since the Unix epoch. }
        status: { $ref: '#/components/schemas/ResponseStatus' }
        error:
          description: Why a `failed` task failed.
          oneOf: [{ type: 'null' }, { $ref: '#/components/schemas/Error' }]
        incomplete_details:
          description: Why an `incomplete` task stopped.
          oneOf:
            - { type: 'null' }
            - type: object
              required: [reason]
              properties:
                reason: { type: string, examples: [max_steps, timeout, input_required] }
              additionalProperties: true
        previous_response_id: { type: [string, 'null'] }
        model: { type: string, description: 'The model used, which may not be the one requested.' }
        output: { type: array, items: { $ref: '#/components/schemas/OutputItem' } }
        store: { type: boolean }
        usage:
          description: Token counts, or null if they are unknown.
          oneOf: [{ type: 'null' }, { $ref: '#/components/schemas/Usage' }]
        metadata:
          type: object
          description: The caller's keys, and the server's facts about the task.
          properties:
            session_id: { type: string }
            branched_from:
              type: string
              description: On the first task of a fork, the response at which it forked.
            environment: { type: string, description: The id of the environment that was mounted. }
            requested_model: { type: string, description: 'The model asked for, if another was used.' }
            model_fallback: { type: boolean }
            model_fallback_reason: { type: string }
            ignored_fields:
              type: array
              description: The request's fields that had no effect.
              items: { type: string }
            voided_input_requests:
              type: array
              description: Questions that this task left unanswered for good.
              items: { type: string }
          additionalProperties: true
      additionalProperties: true

    ResponseStatus:
      type: string
      description: Where a task stands. Every status but `in_progress` is final.
      enum: [in_progress, completed, failed, incomplete, cancelled]

    OutputItem:
      type: object
      description: One piece of output. Its `type` decides which fields it has, and new types may appear.
      required: [type]
      properties:
        id: { type: string }
        type:
          type: string
          examples: [message, reasoning, function_call, function_call_output, input_request]
        status: { type: string }
        role: { type: string }
        content: { type: array, items: { $ref: '#/components/schemas/ContentPart' } }
        summary: { type: array, items: { type: object, additionalProperties: true } }
        call_id: { type: string, description: Pairs a tool call with its result. }
        name: { type: string }
        arguments: { type: string, description: A tool call's arguments as JSON text. }
        output: { type: string, description: A tool's result. }
        kind:
          type: string
          description: The sort of answer that a question wants.
          enum: [choice, confirm, free_text, secret]
        prompt: { type: string, description: A question's text. }
        options:
          type: array
          description: A question's possible answers.
          items:
            type: object
            required: [id, label]
            properties:
              id: { type: string }
              label: { type: string }
        expires_at:
          type: integer
          description: A question's deadline, in seconds since the Unix epoch.
      additionalProperties: true

    InputResponse:
      type: object
      description: An input item that answers the previous response's question.
      required: [type, input_request_id, answer]
      properties:
        type: { type: string, const: input_response }
        input_request_id: { type: string, pattern: ^inreq_ }
        answer: { type: string, description: 'The chosen option''s id, or free text.' }

    Resume:
      type: object
      description: An input item that picks up an interrupted turn. It must be the only item.
      required: [type]
      properties:
        type: { type: string, const: resume }
        note: { type: string, description: Text from the user for the agent. }

    InterruptedDetail:
      type: object
      description: The error detail of a turn that ended because the server stopped.
      required: [reason]
      properties:
        reason: { type: string, const: interrupted }
        workspace:
          type: string
          description: How much of the working folder is left.
          enum: [kept, checkpoint, lost]
        effects_may_repeat:
          type: boolean
          description: Whether resuming could redo a step that had already acted.
      additionalProperties: true

    ContentPart:
      type: object
      description: A run of text in a message or a reasoning summary.
      required: [type]
      properties:
        type: { type: string, examples: [output_text] }
        text: { type: string }
        annotations: { type: array, items: { $ref: '#/components/schemas/Annotation' } }
      additionalProperties: true

    Annotation:
      type: object
      description: A link from a message to an artifact.
      required: [type]
      properties:
        type: { type: string, const: container_file_citation }
        container_id: { type: string }
        file_id: { type: string }
        filename: { type: string }
        download_url: { type: string, format: uri }
        start_index: { type: integer }
        end_index: { type: integer }
      additionalProperties: true

    Usage:
      type: object
      description: The tokens that a task used.
      properties:
        input_tokens: { type: integer, minimum: 0 }
        output_tokens: { type: integer, minimum: 0 }
        total_tokens: { type: integer, minimum: 0 }
        cache_read_tokens: { type: integer, minimum: 0 }
        cache_write_tokens: { type: integer, minimum: 0 }
      additionalProperties: true

    SessionShare:
      type: object
      description: A link that shows a session without a token.
      required: [id, url]
      properties:
        id: { type: string }
        url: { type: string, description: 'Absolute, or relative to the server''s base URL.' }
        object: { type: string }
        enabled: { type: boolean }
      additionalProperties: true

    TurnItem:
      type: object
      description: One task in a session's transcript.
      required: [id, status]
      properties:
        id: { type: string, description: The id of its response. }
        status: { type: string }
        user: { type: string }
        assistant: { type: string }
        tools: { type: array, items: { type: object, additionalProperties: true } }
        files: { type: array, items: { type: object, additionalProperties: true } }
        imported: { type: boolean, description: True if the turn was copied in and did not run here. }
        created_at: { type: integer, description: 'Its start, in seconds since the Unix epoch.' }
        completed_at:
          type: [integer, 'null']
          description: Its end, in seconds since the Unix epoch, if known.
      additionalProperties: true

    Environment:
      type: object
      description: A project with its dependencies installed, which sessions mount read-only.
      required: [id, name, slug, status, mount]
      properties:
        id: { type: string, pattern: ^henv_ }
        object: { type: string, const: environment }
        name: { type: string }
        slug: { type: string, description: The last segment of `mount`. It never changes. }
        description: { type: string }
        entry: { type: string, description: The owner's note to the agent on running the project. }
        status: { type: string, enum: [empty, building, ready, failed] }
        mount: { type: string, description: Its absolute path inside a session. }
        version: { type: [integer, 'null'], description: 'The number of the build in use, if any.' }
        latestVersion: { type: [integer, 'null'] }
        files:
          type: object
          description: Totals for the source files.
          properties:
            count: { type: integer, minimum: 0 }
            bytes: { type: integer, minimum: 0 }
        packages:
          type: array
          description: The packages in the build in use.
          items: { $ref: '#/components/schemas/EnvironmentPackage' }
        declared:
          type: object
          description: Packages asked for on top of the project's manifests.
          properties:
            pip: { type: array, items: { $ref: '#/components/schemas/DeclaredPackage' } }
            npm: { type: array, items: { $ref: '#/components/schemas/DeclaredPackage' } }
            apt: { type: array, items: { $ref: '#/components/schemas/DeclaredPackage' } }
        runtime:
          type: object
          description: The interpreter to build with.
          properties:
            python: { type: string, examples: ['3.12'] }
        versions: { type: array, items: { $ref: '#/components/schemas/EnvironmentVersion' } }
        build:
          description: The most recent build, if any.
          oneOf: [{ type: 'null' }, { $ref: '#/components/schemas/EnvironmentVersion' }]
        createdAt: { type: integer, description: Milliseconds since the Unix epoch. }
        updatedAt: { type: integer, description: Milliseconds since the Unix epoch. }
      additionalProperties: true

    DeclaredPackage:
      type: object
      description: A package that an environment asks for.
      required: [spec]
      properties:
        spec: { type: string, description: 'The owner''s text, in the package manager''s syntax.' }
        name: { type: string }
        version: { type: string }
      additionalProperties: true

    EnvironmentPackageCheck:
      type: object
      description: The result of looking a package up.
      required: [manager, name, spec, exists]
      properties:
        object: { type: string, const: environment.package }
        manager: { type: string, enum: [pip, npm, apt] }
        name: { type: string }
        spec: { type: string }
        exists: { type: [boolean, 'null'], description: Null if the look-up itself failed. }
        latest: { type: string }
        version: { type: string, description: 'The pinned version, if the registry has it.' }
        error: { type: string }
      additionalProperties: true

    EnvironmentRuntimes:
      type: object
      description: The toolchains that builds can use.
      properties:
        python: { type: array, items: { type: string }, examples: [['3.12', '3.13']] }
        node: { type: array, items: { type: string }, examples: [['22']] }
        os:
          type: object
          properties:
            name: { type: string }
            version: { type: string }
        apt: { type: boolean }
      additionalProperties: true

    EnvironmentPackage:
      type: object
      description: An installed package.
      required: [manager, name]
      properties:
        manager: { type: string, examples: [pip, npm] }
        name: { type: string }
        version: { type: string }
      additionalProperties: true

    EnvironmentVersion:
      type: object
      description: A build in brief.
      required: [version, status]
      properties:
        version: { type: integer, minimum: 1 }
        status: { type: string, enum: [building, ready, failed, unknown] }
        started_at: { type: [integer, 'null'] }
        finished_at: { type: [integer, 'null'] }
        error: { type: string }
        files: { type: integer }
        bytes: { type: integer }
        packages: { type: integer, description: The number of packages installed. }
      additionalProperties: true

    EnvironmentBuild:
      type: object
      description: A build in full, with its log.
      required: [id, version, status]
      properties:
        id: { type: string }
        object: { type: string, const: environment.build }
        version: { type: integer }
        status: { type: string, enum: [building, ready, failed] }
        started_at: { type: [integer, 'null'] }
        finished_at: { type: [integer, 'null'] }
        error: { type: string }
        stage: { type: string, description: What it is doing now. }
        log: { type: string }
        packages: { type: array, items: { $ref: '#/components/schemas/EnvironmentPackage' } }
        files: { type: integer }
        bytes: { type: integer }
      additionalProperties: true

    EnvironmentCreate:
      type: object
      description: The settings of an environment, as a client writes them.
      required: [name]
      properties:
        name: { type: string }
        description: { type: string }
        entry: { type: string }
        packages:
          type: object
          description: Packages to install. An update without this keeps the old ones.
          properties:
            pip: { type: array, items: { type: string } }
            npm: { type: array, items: { type: string } }
            apt: { type: array, items: { type: string } }
        runtime:
          type: object
          properties:
            python: { type: string }
      additionalProperties: true

    EnvironmentList:
      type: object
      description: A list of environments.
      required: [environments]
      properties:
        environments: { type: array, items: { $ref: '#/components/schemas/Environment' } }
      additionalProperties: true

    EnvironmentFileEntry:
      type: object
      description: A file or folder in an environment's source.
      required: [path, dir]
      properties:
        path: { type: string }
        dir: { type: boolean }
        bytes: { type: integer, minimum: 0 }
        mtime: { type: integer, description: 'Its last change, in seconds since the Unix epoch.' }
      additionalProperties: true

    EnvironmentFileList:
      type: object
      description: All of an environment's source.
      required: [entries]
      properties:
        entries: { type: array, items: { $ref: '#/components/schemas/EnvironmentFileEntry' } }
        count: { type: integer, description: The number of entries that are files. }
        bytes: { type: integer }
      additionalProperties: true

    EnvironmentImport:
      type: object
      description: A git repository to copy into an environment.
      properties:
        git:
          type: object
          required: [url]
          properties:
            url: { type: string }
            ref: { type: string }
        replace: { type: boolean, description: Delete the present source first., default: false }
      additionalProperties: true

    EnvironmentImportResult:
      type: object
      description: What an import did.
      properties:
        written: { type: integer }
        skipped: { type: integer, description: The number of unsafe entries left out. }
        count: { type: integer }
        bytes: { type: integer }
      additionalProperties: true

    Session:
      type: object
      description: A chain of tasks with one conversation and one working folder.
      required: [id]
      properties:
        id: { type: string }
        object: { type: string, const: session }
        harness_id: { type: string }
        branched_from:
          type: object
          description: Where it was forked, if it was.
          required: [response_id, session_id]
          properties:
            response_id: { type: string }
            session_id: { type: string }
            turn:
              type: integer
              description: The position of that response in its session; the first is 1.
              minimum: 1
          additionalProperties: false
        environment: { type: string, description: The id of the environment that its tasks mounted. }
        title: { type: string }
        status: { type: string }
        created_at: { type: integer }
        updated_at: { type: integer }
      additionalProperties: true

    SessionList:
      type: object
      description: One page of sessions.
      required: [sessions]
      properties:
        sessions: { type: array, items: { $ref: '#/components/schemas/Session' } }
        next_cursor:
          type: [string, 'null']
          description: The `cursor` of the next page, or null at the end.
      additionalProperties: true

    File:
      type: object
      description: An upload or an artifact.
      required: [id, filename]
      properties:
        id: { type: string }
        object: { type: string, const: file }
        container_id: { type: string }
        filename: { type: string }
        bytes: { type: integer, minimum: 0 }
        created_at: { type: integer }
      additionalProperties: true

    ErrorEnvelope:
      type: object
      description: The body of every reply that is not a success.
      required: [error]
      properties:
        error: { $ref: '#/components/schemas/Error' }
        detail: { type: string, description: A copy of `error.message`; use that., deprecated: true }
      additionalProperties: true

    Error:
      type: object
      description: What went wrong with a request or a task.
      required: [type, code, message]
      properties:
        type:
          type: string
          description: The broad class, to go by when the code is unfamiliar.
          enum:
            - invalid_request_error
            - authentication_error
            - permission_error
            - rate_limit_error
            - harness_error
            - server_error
        code:
          type: string
          description: The exact reason. A server's own codes start with its name.
          examples:
            - unsupported_protocol_version
            - invalid_input
            - harness_not_found
            - response_not_found
            - session_not_found
            - plugin_not_found
            - file_not_found
            - session_expired
            - harness_mismatch
            - session_busy
            - harness_busy
            - plugin_conflict
            - idempotency_key_reused
            - precondition_failed
            - branch_unavailable
            - input_not_pending
            - input_request_expired
            - input_response_invalid
            - resume_not_pending
            - file_too_large
            - model_unavailable
            - model_not_available
            - unsupported_base
            - plugin_invalid
            - unsupported_plugin_schema
            - environment_not_found
            - environment_not_ready
            - environment_busy
            - environment_exists
            - environment_invalid
            - environment_unavailable
            - unsupported_transport
            - missing_credential
            - invalid_credential
            - insufficient_scope
            - rate_limited
            - quota_exhausted
            - harness_error
            - harness_unavailable
            - provider_error
            - timeout
            - cancelled
            - preview_unavailable
            - preview_failed
        message: { type: string, description: 'A sentence for people, free of secrets and internals.' }
        param: { type: [string, 'null'], description: 'The field at fault, as a path with dots.' }
        detail:
          type: [object, 'null']
          description: Further facts, which depend on the code.
          additionalProperties: true
      additionalProperties: true

    Event:
      type: object
      description: One message of a task's stream. Its `type` decides which fields it has.
      required: [type, sequence_number]
      properties:
        type:
          type: string
          examples:
            - response.created
            - response.in_progress
            - response.output_item.added
            - response.output_item.done
            - response.content_part.added
            - response.content_part.done
            - response.output_text.delta
            - response.output_text.done
            - response.output_text.annotation.added
            - response.reasoning_summary_part.added
            - response.reasoning_summary_text.delta
            - response.reasoning_summary_part.done
            - response.function_call_arguments.delta
            - response.function_call_arguments.done
            - response.completed
            - response.incomplete
            - response.failed
            - error
        sequence_number:
          type: integer
          description: Its position in the stream, from 0 and without gaps.
          minimum: 0
        response: { $ref: '#/components/schemas/Response' }
        item: { $ref: '#/components/schemas/OutputItem' }
        part: { $ref: '#/components/schemas/ContentPart' }
        annotation: { $ref: '#/components/schemas/Annotation' }
        delta: { type: string }
        text: { type: string }
        arguments: { type: string }
        item_id: { type: string }
        output_index: { type: integer, minimum: 0 }
        content_index: { type: integer, minimum: 0 }
        summary_index: { type: integer, minimum: 0 }
        annotation_index: { type: integer, minimum: 0 }
        code: { type: string }
        message: { type: string }
        param: { type: [string, 'null'] }
      additionalProperties: true

    Memory:
      type: object
      description: A node in the tree of memories, holding records.
      required: [id, name, privileges]
      properties:
        id: { type: string }
        object: { type: string, const: memory }
        name: { type: string }
        description: { type: string }
        parent_id: { type: [string, 'null'] }
        ancestors:
          type: array
          description: The visible memories above it, topmost first.
          items: { type: string }
        restricted: { type: boolean, description: Blocks the grants of the memories above it. }
        provider: { type: string }
        privileges:
          type: array
          description: What the caller may do here.
          items: { $ref: '#/components/schemas/MemoryPrivilege' }
        records:
          type: object
          properties:
            count: { type: [integer, 'null'] }
        children:
          type: object
          properties:
            count: { type: integer }
        createdAt: { type: integer }
        updatedAt: { type: integer }
      additionalProperties: true

    MemoryPrivilege:
      type: string
      description: One thing that a grant can allow.
      enum: [read, write, create, delete]

    MemoryCreate:
      type: object
      description: A memory to add.
      required: [name]
      properties:
        name: { type: string }
        description: { type: string }
        parent_id: { type: [string, 'null'] }
        restricted: { type: boolean }
        provider: { type: string, description: Defaults to the parent's. }

    MemoryUpdate:
      type: object
      description: Changes to a memory.
      properties:
        name: { type: string }
        description: { type: string }
        restricted: { type: boolean }
        parent_id: { type: [string, 'null'] }

    MemoryList:
      type: object
      description: A list of memories.
      properties:
        object: { type: string, const: list }
        data: { type: array, items: { $ref: '#/components/schemas/Memory' } }

    MemoryDeleted:
      type: object
      description: The result of deleting a memory.
      properties:
        id: { type: string }
        deleted: { type: boolean }
        memories:
          type: array
          description: The ids of all the memories that went with it, and its own.
          items: { type: string }

    Deleted:
      type: object
      description: The result of deleting an object.
      properties:
        id: { type: string }
        deleted: { type: boolean }
      additionalProperties: true

    FreeObject: { type: object, description: Any JSON object., additionalProperties: true }

    MemoryNeighbour:
      type: object
      description: A parent or child memory in brief.
      properties:
        id: { type: string }
        name: { type: string }
        description: { type: string }
        records: { type: object }
        children: { type: object }
        privileges: { type: array, items: { $ref: '#/components/schemas/MemoryPrivilege' } }

    MemoryGrant:
      type: object
      description: One principal's privileges on a memory and its descendants.
      required: [id, memory_id, principal, privileges]
      properties:
        id: { type: string }
        object: { type: string, const: memory.grant }
        memory_id: { type: string }
        principal:
          type: string
          description: The holder, as a kind, a colon and an id.
          pattern: ^(member|group|x\.[a-z0-9_.-]+):.+
        privileges: { type: array, items: { $ref: '#/components/schemas/MemoryPrivilege' } }
        inherited: { type: boolean, description: Whether it comes from a memory higher up. }

    MemoryGrantCreate:
      type: object
      description: A grant to make.
      required: [principal, privileges]
      properties:
        principal: { type: string }
        privileges: { type: array, items: { $ref: '#/components/schemas/MemoryPrivilege' } }

    MemoryGrantList:
      type: object
      description: A list of grants.
      properties:
        data: { type: array, items: { $ref: '#/components/schemas/MemoryGrant' } }

    MemoryReference:
      type: object
      description: A link from one record to another.
      required: [record_id]
      properties:
        rel: { type: string }
        memory_id: { type: string }
        record_id: { type: string }
        available: { type: boolean, description: Whether the caller can follow it. }

    MemoryRecord:
      type: object
      description: One version of something remembered. It is data and never an instruction.
      required: [id, memory_id, type, trust]
      properties:
        id: { type: string }
        object: { type: string, const: memory.record }
        memory_id: { type: string }
        type: { type: string }
        title: { type: string, description: 'A one-line name, which searches also match.', maxLength: 300 }
        content: { type: array, items: { $ref: '#/components/schemas/MemoryContentPart' } }
        attributes: { type: object, additionalProperties: true }
        version: { type: integer }
        status: { type: string, enum: [active, superseded, forgotten] }
        supersedes: { type: [integer, 'null'], description: 'The previous version''s number, if any.' }
        time:
          type: object
          description: When it held in the world, and when the memory believed it.
          properties:
            valid_from: { type: [string, 'null'] }
            valid_to: { type: [string, 'null'] }
            written_at: { type: [string, 'null'] }
            invalidated_at: { type: [string, 'null'] }
        written_by: { $ref: '#/components/schemas/MemoryWriter' }
        references: { type: array, items: { $ref: '#/components/schemas/MemoryReference' } }
        follows:
          type: object
          description: The outside source that it mirrors. Edit the source to change it.
          properties:
            kind: { type: string }
            id: { type: string }
            name: { type: string }
          additionalProperties: true
        trust: { type: string, const: untrusted }
        closed:
          type: array
          description: 'In the reply to a write: the facts that this one ended.'
          items: { type: string }
        conflicts:
          type: array
          description: 'In the reply to a write: the facts that this one contradicts.'
          items: { type: string }
      additionalProperties: true

    MemoryContentPart:
      type: object
      description: Text, a file or an `x.` extension, inside a record.
      required: [type]
      properties:
        type: { type: string }
        text: { type: string, description: 'The text itself, or a file''s description.' }
        text_source: { type: string, enum: [stated, derived] }
        role: { type: string, enum: [user, assistant, system, tool] }
        name: { type: string, description: The speaker. }
        file:
          type: object
          required: [id]
          properties:
            id: { type: string }
            name: { type: string }
            media_type: { type: string }
            bytes: { type: integer }
            version: { type: string }
      additionalProperties: true

    MemoryRecordCreate:
      type: object
      description: A record to store.
      required: [content]
      properties:
        type: { type: string }
        content:
          oneOf:
            - { type: string }
            - { type: array, items: { $ref: '#/components/schemas/MemoryContentPart' } }
        attributes: { type: object, additionalProperties: true }
        references: { type: array, items: { $ref: '#/components/schemas/MemoryReference' } }
        time: { type: object, additionalProperties: true }

    MemoryRecordRevise:
      type: object
      description: Changes to a record.
      properties:
        content:
          oneOf:
            - { type: string }
            - { type: array, items: { $ref: '#/components/schemas/MemoryContentPart' } }
        attributes: { type: object, additionalProperties: true }
        references: { type: array, items: { $ref: '#/components/schemas/MemoryReference' } }
        time: { type: object, additionalProperties: true }

    MemoryRecordList:
      type: object
      description: A list or a page of records.
      properties:
        data: { type: array, items: { $ref: '#/components/schemas/MemoryRecord' } }
        next: { type: [string, 'null'] }
        job: { $ref: '#/components/schemas/MemoryJob' }
        parent: { $ref: '#/components/schemas/MemoryNeighbour' }
        children: { type: array, items: { $ref: '#/components/schemas/MemoryNeighbour' } }

    MemoryObserve:
      type: object
      description: Episodes for a provider to learn from.
      required: [episodes]
      properties:
        episodes:
          type: array
          minItems: 1
          items:
            type: object
            required: [content]
            properties:
              content:
                oneOf:
                  - { type: string }
                  - { type: array, items: { $ref: '#/components/schemas/MemoryContentPart' } }
              time:
                type: object
                properties:
                  valid_from: { type: [string, 'null'] }
                additionalProperties: true
              attributes: { type: object, additionalProperties: true }

    MemoryJob:
      type: object
      description: A provider's deferred work on episodes.
      required: [id, status]
      properties:
        object: { type: string, const: memory.job }
        id: { type: string }
        memory_id: { type: string }
        status: { type: string, enum: [queued, running, pending, completed, failed] }
        error: { type: string }
        data:
          type: array
          description: What it has stored.
          items: { $ref: '#/components/schemas/MemoryRecord' }
        closed: { type: array, items: { type: string } }
        conflicts: { type: array, items: { type: string } }
        usage: { type: object, additionalProperties: true }
        created_at: { type: integer }
        started_at: { type: [integer, 'null'] }
        finished_at: { type: [integer, 'null'] }

    MemoryWriter:
      type: object
      description: The author of a record, as the server determined it.
      required: [kind, id]
      properties:
        kind: { type: string, pattern: '^(member|provider|x\.[a-z0-9_.-]+)$' }
        id: { type: string }
        type: { type: string, enum: [human, agent] }
        on_behalf_of: { type: string, description: The principal whose input led the provider to write. }
        consolidation_id: { type: string, description: The run in which the provider wrote. }
      additionalProperties: true

    MemoryFilter:
      type: object
      description: A comparison (`field`, `op`, `value`), or filters joined by `and` or `or`.
      additionalProperties: true

    MemoryPrime:
      type: object
      description: The standing records that fit a budget.
      required: [records, tokens, truncated]
      properties:
        records: { type: array, items: { $ref: '#/components/schemas/MemoryRecord' } }
        tokens: { type: integer, description: Their estimated size. }
        truncated: { type: boolean, description: Whether some did not fit. }

    MemoryRecallRequest:
      type: object
      description: A search of memories.
      properties:
        query: { type: string, description: A question to match by sense. }
        text: { type: string, description: Terms to match literally. }
        filters: { $ref: '#/components/schemas/MemoryFilter' }
        types: { type: array, items: { type: string } }
        as_of: { type: [string, 'null'] }
        include: { type: string, enum: [active, all] }
        depth:
          type: [integer, 'null']
          description: How many levels to descend; all if absent.
          minimum: 0
        limit: { type: integer, minimum: 1, maximum: 100 }

    MemoryRecall:
      type: object
      description: The outcome of a search.
      required: [results, degraded, abstain]
      properties:
        results:
          type: array
          items:
            type: object
            required: [record, memory]
            properties:
              record: { $ref: '#/components/schemas/MemoryRecord' }
              memory:
                type: object
                required: [id]
                properties:
                  id: { type: string }
                  name: { type: string }
              score: { type: [number, 'null'] }
              why: { type: array, items: { type: string } }
        parent: { $ref: '#/components/schemas/MemoryNeighbour' }
        children: { type: array, items: { $ref: '#/components/schemas/MemoryNeighbour' } }
        degraded:
          type: array
          description: The parts of the request that were not honoured.
          items: { type: string }
        abstain: { type: boolean, description: Set if the provider doubts that any hit is an answer. }
      additionalProperties: true

    MemoryGraphRequest:
      type: object
      description: Which part of the graph of records to read.
      properties:
        around: { type: string, description: The id of the record at the centre; all records if absent. }
        hops:
          type: integer
          description: How many references to follow outward; 1 if absent.
          minimum: 0
          maximum: 3
        types: { type: array, items: { type: string } }
        limit: { type: integer, minimum: 1 }

    MemoryRecordRef:
      type: object
      description: The address of a record. It lacks the memory if the caller cannot read there.
      required: [record_id]
      properties:
        memory_id: { type: string }
        record_id: { type: string }

    MemoryGraph:
      type: object
      description: Records and the references between them.
      required: [nodes, edges, truncated]
      properties:
        object: { type: string, const: memory.graph }
        nodes:
          type: array
          items:
            type: object
            required: [record, memory]
            properties:
              record: { $ref: '#/components/schemas/MemoryRecord' }
              memory:
                type: object
                required: [id]
                properties:
                  id: { type: string }
                  name: { type: string }
        edges:
          type: array
          items:
            type: object
            required: [from, to, available]
            properties:
              from: { $ref: '#/components/schemas/MemoryRecordRef' }
              to: { $ref: '#/components/schemas/MemoryRecordRef' }
              rel: { type: string }
              available: { type: boolean }
        truncated: { type: boolean }
        degraded: { type: array, items: { type: string } }
      additionalProperties: true

    MemoryErase:
      type: object
      description: The records to destroy.
      required: [record_ids]
      properties:
        record_ids: { type: array, minItems: 1, items: { type: string } }

    MemoryErasure:
      type: object
      description: The result of destroying records.
      required: [erased, unreachable]
      properties:
        erased: { type: array, items: { type: string } }
        unreachable: { type: array, description: Copies that may survive., items: { type: string } }

    MemoryQuery:
      type: object
      description: A saved query.
      required: [body]
      properties:
        name: { type: string }
        description: { type: string }
        params: { type: object, description: The JSON Schema of its arguments., additionalProperties: true }
        requires: { type: string, enum: [read, write] }
        language: { type: string }
        body: { type: string, description: 'Its text, which only the provider interprets.' }
      additionalProperties: true

    MemoryQueryList:
      type: object
      description: A list of saved queries.
      properties:
        data: { type: array, items: { $ref: '#/components/schemas/MemoryQuery' } }

    MemoryQueryRun:
      type: object
      description: The arguments for a saved query.
      properties:
        params: { type: object, additionalProperties: true }

    MemoryFreeQuery:
      type: object
      description: A query to run once.
      required: [statement]
      properties:
        language: { type: string }
        statement: { type: string }
        params: { type: object, additionalProperties: true }
        write: { type: boolean }

    MemoryOperationResult:
      type: object
      description: What an operation on a record returned.
      properties:
        name: { type: string }
        result: {}

    MemorySnapshot:
      type: object
      description: A labelled time in a memory's history.
      required: [id, name, at]
      properties:
        id: { type: string }
        object: { type: string, const: memory.snapshot }
        memory_id: { type: string }
        name: { type: string }
        message: { type: string }
        at: { type: string }

    MemorySnapshotCreate:
      type: object
      description: A snapshot to make.
      required: [name]
      properties:
        name: { type: string }
        message: { type: string }

    MemorySnapshotList:
      type: object
      description: A list of snapshots.
      properties:
        data: { type: array, items: { $ref: '#/components/schemas/MemorySnapshot' } }

    MemoryConsolidation:
      type: object
      description: One pass of a provider's tidying of a memory.
      required: [id, status]
      properties:
        id: { type: string }
        object: { type: string, const: memory.consolidation }
        memory_id: { type: string }
        status: { type: string, enum: [queued, running, completed, stopped, failed] }
        trigger: { type: string }
        started_at: { type: [integer, 'null'] }
        finished_at: { type: [integer, 'null'] }
        read: { type: object, additionalProperties: true }
        changes: { type: object, additionalProperties: true }
        usage: { type: object, additionalProperties: true }
        budget: { type: object, additionalProperties: true }
        written_by: { $ref: '#/components/schemas/MemoryWriter' }
        error: { type: string }
      additionalProperties: true

    MemoryConsolidationStart:
      type: object
      description: The limits of a consolidation to start.
      properties:
        budget: { type: object, additionalProperties: true }

    MemoryConsolidationList:
      type: object
      description: A list of consolidations.
      properties:
        data: { type: array, items: { $ref: '#/components/schemas/MemoryConsolidation' } }

    MemoryProvider:
      type: object
      description: A store for memories, and what it can do.
      required: [id, isolation]
      properties:
        id: { type: string }
        isolation: { type: string, enum: [container, enforced_filter] }
        derivation: { type: string, enum: [write_time, background, agent, none] }
        prime: { type: boolean, description: Whether it serves standing records. }
        holds: { type: boolean, description: Whether it keeps single-valued facts on a timeline. }
        observe: { type: object, additionalProperties: true }
        recall: { type: object, additionalProperties: true }
        history: { type: object, additionalProperties: true }
        erase: { type: object, additionalProperties: true }
        queries: { type: object, additionalProperties: true }
        graph:
          type: object
          properties:
            entities: { type: string, enum: [derived, stated, none] }
          additionalProperties: true
        content:
          type: object
          description: Which files it takes.
          properties:
            media: { type: array, items: { type: string } }
            bytes: { type: string, enum: [kept, referenced] }
            describes: { type: array, items: { type: string } }
      additionalProperties: true

    MemoryProviderList:
      type: object
      description: A list of providers.
      properties:
        data: { type: array, items: { $ref: '#/components/schemas/MemoryProvider' } }

    MemoryType:
      type: object
      description: A kind of record, with its fields and operations.
      required: [type]
      properties:
        type: { type: string }
        core: { type: boolean }
        description: { type: string }
        schema: { type: object, additionalProperties: true }
        text: { type: string }
        operations:
          type: array
          items:
            type: object
            required: [name, requires]
            properties:
              name: { type: string }
              description: { type: string }
              input: { type: object, additionalProperties: true }
              requires: { $ref: '#/components/schemas/MemoryPrivilege' }
      additionalProperties: true

    MemoryTypeList:
      type: object
      description: A list of record types.
      properties:
        data: { type: array, items: { $ref: '#/components/schemas/MemoryType' } }

    HarnessMemorySettings:
      type: object
      description: How a harness's agent uses memories.
      properties:
        default_memory_id:
          type: [string, 'null']
          description: The memory that takes writes which name none.
        observe: { type: boolean, description: Whether turns are saved there as episodes; true if absent. }

    HarnessMemories:
      type: object
      description: The memories of a harness's agent.
      required: [principal, data]
      properties:
        object: { type: string, const: harness.memories }
        principal: { type: string, description: The name under which to grant this agent access. }
        default_memory_id: { type: [string, 'null'] }
        observe: { type: boolean }
        data:
          type: array
          description: The memories granted to it, topmost first.
          items:
            type: object
            required: [id, privileges]
            properties:
              id: { type: string }
              name: { type: string }
              privileges: { type: array, items: { type: string, enum: [read, write, create, delete] } }
              default: { type: boolean }
            additionalProperties: true
