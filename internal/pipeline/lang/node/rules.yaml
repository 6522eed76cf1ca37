# Molly's rules for JavaScript and TypeScript. Package dataflow describes the fields.
# Each rule has a flaw and a safe twin in testdata/flows.txtar.
grammars: {"": Tsx, .ts: TypeScript, .mts: TypeScript, .cts: TypeScript, .vue: TypeScript, .svelte: TypeScript}
roles:
  block: program ERROR statement_block switch_case switch_default
  class: class_declaration
  function: function_declaration function_expression arrow_function method_definition generator_function_declaration
  parameters: formal_parameters
  parameter: required_parameter optional_parameter
  decorator: decorator
  type: type_annotation type_arguments type_parameters object_type literal_type function_type type_query
  import: import_statement
  branch: if_statement
  loop: for_in_statement
  return: return_statement
  exit: throw_statement continue_statement
  assign: variable_declarator assignment_expression public_field_definition object_assignment_pattern
  extend: augmented_assignment_expression
  arguments: arguments
  pair: pair pair_pattern Tsx:jsx_attribute
  group: array object array_pattern object_pattern
  choice: ternary_expression
  binary: binary_expression
  unary: unary_expression
  call: call_expression new_expression
  member: member_expression
  index: subscript_expression
  string: string template_string
  hole: template_substitution
  literal: number true false null undefined regex Tsx:jsx_element Tsx:jsx_self_closing_element
  property: property_identifier private_property_identifier
  name: identifier this shorthand_property_identifier shorthand_property_identifier_pattern

sources:
  # Node, Express, Fastify, Koa, Hapi, Hono, the Fetch API, Next.js and Lambda.
  request: >-
    ^(this\.|c\.|ctx\.|context\.|event\.)?(req|request)\.(query|queries|body|params|param|payload|headers|header|get|
    cookies|url|originalUrl|path|nextUrl|json|text|formData|parseBody|on|file\.originalname|files\.\w+\.name)$
    |^(ctx|context)\.(query|params|headers|path|url|get)$
    |^event\.(queryStringParameters|pathParameters|body)$
  page: >-
    ^((window|document)\.)?location\.(hash|search|href)$|^document\.(URL|referrer)$|useSearchParams$
handlers:
  - parameter: '@(Query|Param|Body|Headers)\('
    except: 'Parse(Int|Float|UUID|Enum|Bool)Pipe'
  - header: '\},\s*_?(res|response|reply)\b|\b(GET|POST|PUT|PATCH|DELETE)\b|\.(get|post|put|patch|delete)\b.*\(\s*./'
    parameter: '^\{(query|body|params|headers|url)\}$'
  - parameter: '^\{searchParams\}$' # a Next.js page
joins: '^path(/posix|\.posix)?\.(join|resolve)$'
passes: >-
  ^(String|decodeURI(Component)?|unescape|atob|Buffer\.from|JSON\.(parse|stringify)|(url\.)?URL(SearchParams)?|path\.normalize|
  url\.parse|(qs|querystring)\.parse|Object\.(fromEntries|entries|values|keys)|Array\.from)$
  |^\.(trim\w*|to(Lower|Upper)Case|toString|slice|substr(ing)?|split|normalize|pop|shift|at|filter|getAll|pad\w+)$
normalises: >-
  ^\.(URL|parse|host|hostname|origin|href|resolve|normalize|relative|realpath(Sync)?|String|toString|trim|
  to(Lower|Upper)Case)$
sanitisers:
  - call: '(?i)(^|\.)(\w*(escape|saniti[sz]e|quote|slug|purify)\w*|esc|xss|(to)?safe\w+|clean\w+|length)$'
  - {for: path, call: '(^|\.)(basename|extname)$'}
  - {call: '\.replace(All)?$', with: '^\(\s*/(\[\^|\\W|\\D)[^/]*/\w*g'}
  - {for: html, call: '\.replace(All)?$', with: '&lt;|&amp;|^\(\s*/\[[^\]]*<'}
checks:
  - {call: '\.(includes|has|hasOwn|hasOwnProperty|indexOf)$', when: "true"}
  - {call: '^equals$', when: "true"}
  - {call: '\.(test|exec)$', when: "true false"}
  - {call: '\.match$', when: "true", receiver: .}
  - {call: '(?i)(^|\.)\w*(valid|allow|safe|trusted|permitted|inside|within|isUUID|isIP|isInt|isAlpha)\w*$', when: "true"}
  - {call: '(?i)(^|\.)((assert|ensure|validate|verify|check)\w*)$', when: returns true}
  - {call: '(^|\.)isNaN$', when: "false"}
  - {for: path, call: '\.startsWith$', when: "true", receiver: '(resolve|normalize|join|realpath\w*)\('}
  - {for: path, call: '\.startsWith$', with: '\.\.', when: "false", receiver: 'relative\('}
  - {for: path, call: '\.includes$', with: '\.\.', when: "false", receiver: .}
  # An ID for which there is a record is one that the program made.
  - {for: path, call: '\.(get|find\w*)$', with: '(\bid|Id|_id)\b', when: "true"}
  - {for: url redirect, call: '\.startsWith$', with: '^.https?://[^/]+/', when: "true", receiver: .}
  - {for: url redirect, call: '\.endsWith$', with: '^.\.', when: "true", receiver: 'host'}
  - {for: redirect, call: '\.startsWith$', with: '^.//', when: "false", receiver: .}

rules:
  - id: request-to-sql
    use: sql
    from: request
    message: A request decides this SQL text
    fix: &sql-fix Pass values as query parameters, and pick a column's name from a list of allowed ones.
    sinks:
      - call: &runs-sql '\.(query|execute|exec|run|all|get|each|prepare|any|one|oneOrNone|many|none)$'
        takes: 0 text sql
        text: &sql '(?is)\b(select\s.*\sfrom|insert\s+(or\s+\w+\s+)?into|update\s.*\sset|delete\s+from|drop\s+table)\b'
      - call: &takes-sql '\.(\$(query|execute)RawUnsafe|(where|orWhere|having|orderBy|join)Raw|unsafe)$|
          (?i:knex|db|trx|sql|prisma|sequelize)\.(raw|literal)$'
      - {call: '\.(where|andWhere|orWhere)$', after: '(?i)(=|like|>|<)\s*[''"%]*$'}
  - id: joined-sql
    use: sql
    from: argument
    message: An argument becomes part of the SQL text
    fix: *sql-fix
    sinks:
      - call: *runs-sql
        takes: 0 text sql
        text: *sql
        after: &sql-value '(?i)([=<>(,]\s*''%?|like\s+''%?|\b(where|and|or)\s+[\w.]+\s*=\s*)$'
      - {call: *takes-sql, after: *sql-value}
  - id: request-to-shell
    use: shell
    from: request
    message: A request decides what this shell runs
    fix: &shell-fix Run a fixed program with a list of arguments, without a shell, as execFile does.
    sinks:
      - call: &runs-shell '^(child_process\.exec(Sync)?|shelljs\.exec|execa\.execaCommand(Sync)?)$'
      - call: &starts '^(child_process\.(spawn|execFile)(Sync)?|execa(\.execa)?)$'
        with: 'shell:\s*(true|[''"])'
        takes: all
      - {call: *starts, takes: script}
      - {call: *starts, takes: program, after: '^$'}
  - id: shell-command
    use: shell
    from: argument
    message: An argument becomes part of a shell's command
    fix: *shell-fix
    sinks:
      - {call: *runs-shell, after: '\w\s'}
      - {call: *starts, with: 'shell:\s*(true|[''"])', takes: all, after: '\w\s'}
      - {call: *starts, takes: script}
  - id: request-to-path
    use: path
    from: request
    message: A request decides this path
    fix: Keep only path.basename(name), or resolve the path and check that it starts with its folder and path.sep.
    sinks:
      - call: >-
          ^(fs|fs/promises|fs-extra|fs\.promises)\.(readFile|writeFile|appendFile|create(Read|Write)Stream|open|unlink|
          rm|rmdir|remove|readdir|mkdir|readJson|outputFile)(Sync)?$|^Bun\.(file|write)$|\.mv$
      - {call: '^(fs|fs/promises|fs-extra|fs\.promises)\.(rename|copyFile|copy|move)(Sync)?$', takes: 0 1}
      - {call: '^(res|response)\b.*\.(sendFile|download)$', unless: '\broot\b\s*[:,}]'}
  - id: request-to-url
    use: url
    from: request
    message: A request decides the host of this URL
    fix: Keep the host constant, or check new URL(url).hostname against a list of allowed hosts.
    sinks:
      - call: >-
          ^(fetch|node-fetch|undici\.(fetch|request)|https?\.(get|request)|
          (axios|got|ky|needle|superagent)(\.default|\.create\(\))?(\.(get|post|put|patch|delete|head|request|stream))?)$
          |(httpService|page)\.(get|post|goto)$
        takes: 0 url host hostname
        after: '^(\w*:?//[^/?\#\x00]*)?$'
        # This is how a service that must fetch any URL keeps away from private addresses.
        unless: '\blookup\s*:|(?i:(guard|safe|ssrf|filter)\w*(agent|dispatcher))'
  - id: request-to-html
    use: html
    from: request page
    message: Text from a request or the page's address becomes HTML
    fix: Escape the value, let a template engine do so, or set textContent.
    sinks:
      - call: '^(res|response)\b.*\.send$'
        after: '(?s).'
        unless: &not-html 'text/plain|\.type\([''"](text|txt|json)[''"]'
      - call: '^(res|response|reply|h)\b.*\.(send|end|write|response)$|^(Next)?Response$|^c\.html$'
        text: &html '(?i)</?[a-z][a-z0-9]*[\s>]'
        unless: *not-html
      - {sets: '^(ctx\.)?(response\.)?body$', text: *html, unless: 'text/plain|fetch\(|[mM]ail'}
      - sets: '\.(inner|outer)HTML$|^__html$'
      - call: '^document\.write(ln)?$|^(\$|jQuery)\(\)\.html$|\.bypassSecurityTrustHtml$'
      - {call: '\.insertAdjacentHTML$', takes: "1"}
  - id: request-to-code
    use: code
    from: request page
    message: A request decides what is run or revived as code
    fix: Parse the input with JSON.parse, and keep code and templates constant.
    sinks:
      - call: '^(eval|vm\.(runIn\w+|Script)|(node-serialize|serialize-to-js|funcster)\.\w*[sS]erialize)$'
      - call: '^(ejs|pug|handlebars|Handlebars|lodash|_)\.(render|compile|template)$|^nunjucks\.renderString$'
      - {call: '^Function$', takes: all}
      - sets: '^\$where$'
  - id: request-to-redirect
    use: redirect
    from: request page
    message: A request decides which site this redirects to
    fix: Pick the target from a list, or check that it starts with "/" and not with "//".
    sinks:
      - call: '^(res|response|reply|ctx|c|NextResponse|Response)\.redirect$'
        takes: 0 1
        after: '^$'
        unless: 'redirect\([^)]*\.(url|originalUrl|nextUrl|path)\b|(?i:referr?er)'
      - {sets: '^((window|document)\.)?location(\.href)?$', after: '^$', unless: &reloads 'location\.href\b\s*[^=\s]'}
      - {call: '^(window\.)?location\.(assign|replace)$', after: '^$', unless: *reloads}
  - id: unsafe-deserialising
    message: This library runs the functions in what it reads
    fix: Use JSON.parse.
    sinks:
      - call: '^node-serialize\.unserialize$'
  - id: unverified-tls
    message: Certificates are not verified
    fix: Verify certificates, and pass your own CA as "ca" if need be.
    sinks:
      - {sets: '(^|\.)(rejectUnauthorized|strictSSL)$', to: '^(false|0)$'}
      - {sets: 'NODE_TLS_REJECT_UNAUTHORIZED', to: '^.?0.?$'}
      - {sets: '^checkServerIdentity$', to: '=>\s*(undefined|null|\{\s*\})$'}
  - id: unverified-token
    message: A token without a signature is accepted
    fix: List only the algorithms that you sign with.
    sinks:
      - {sets: '^algorithms$', to: '[''"]none[''"]'}
  - id: constant-key
    message: This key or password is written in the code
    fix: Read it from a file or the environment.
    sinks:
      - {call: '^jsonwebtoken\.(sign|verify)$', takes: "1", constant: true}
      - {call: '^(express-session|cookie-session)$', takes: 0 secret, constant: true}
      - call: '^(pg|mysql2?(/promise)?|mssql|ioredis|redis)(\.(Pool|Client|connect|create\w+))?$'
        takes: 0 password
        with: '\bpassword\b'
        constant: true
        unless: 'localhost|127\.0\.0\.1'
  - id: guessable-secret
    message: Math.random can be predicted
    fix: Use crypto.randomBytes or crypto.randomUUID.
    sinks:
      - {sets: '(?i)(token|secret|password|otp|salt|sessionId|apiKey)$', to: 'Math\.random\(\)\.toString'}
      - {returns: '(?i)(token|secret|password|otp|sessionId|apiKey)\s*(=\s*)?\(', to: 'Math\.random\(\)'}
  - id: weak-password-hash
    message: A password is hashed with a fast, broken hash
    fix: Use scrypt, Argon2 or bcrypt.
    sinks:
      - {call: 'createHash\(\)\.update$', with: '(?i)passw', to: 'createHash\(.(md5|sha1).\)'}
  - id: weak-cipher
    message: This cipher or mode does not keep data secret
    fix: Use createCipheriv with aes-256-gcm.
    sinks:
      - call: '^crypto\.createCipher$'
      - {call: '^crypto\.createCipheriv$', with: '(?i)^\(\s*.(des|rc4|[\w-]+-ecb)'}
