# Molly's rules for Python, beside ruff's. Package dataflow describes the fields.
# Each rule has a flaw and a safe twin in testdata/flows.txtar.
grammars: {"": Python}
roles:
  block: module ERROR block
  decorated: decorated_definition
  class: class_definition
  function: function_definition lambda
  parameters: parameters lambda_parameters
  parameter: typed_parameter default_parameter typed_default_parameter
  decorator: decorator
  type: type
  import: import_statement import_from_statement
  branch: if_statement elif_clause assert_statement
  loop: for_statement for_in_clause
  return: return_statement
  exit: raise_statement continue_statement
  assign: assignment named_expression
  alias: as_pattern
  extend: augmented_assignment
  arguments: argument_list
  pair: pair keyword_argument
  group: list tuple set dictionary pattern_list tuple_pattern expression_list list_comprehension generator_expression
  choice-if: conditional_expression
  binary: binary_operator boolean_operator comparison_operator concatenated_string
  unary: not_operator unary_operator
  call: call
  member: attribute
  index: subscript
  string: string
  hole: interpolation
  literal: integer float true false none slice if_clause dictionary_comprehension set_comprehension
  name: identifier

sources:
  # Flask, Quart, Bottle, Django and its REST framework, Starlette, aiohttp, Falcon, Tornado and http.server.
  request: >-
    ^(flask\.|quart\.|bottle\.|self\.)?(request|req)\.(args|form|forms|values|json|get_json|data|get_data|files|cookies|
    GET|POST|FILES|COOKIES|body|query_params|path_params|query|rel_url|match_info|post|params|get_param|media|view_args|
    headers\.get|META\.get|query_string)$
    |^(flask\.)?request\.(headers|META)\[\]$
    |^self\.get_(query_|body_)?arguments?$
handlers:
  - header: &route '@\w+(\.\w+)*\.(route|get|post|put|patch|delete|api_route)\(\s*(f?[''"](/|[''"])|path)'
    except: >-
      ^(self|request|req|response)\b|Depends|Security\(|(pattern|regex)\s*=
      |:\s*\w*(Dep|Session|User|Settings|Request|Response|Client|Service|Tasks|Connection|date|datetime)\b
  # A Django view. Its route is in another file, so only the names that suggest free text count.
  - header: '^(@.*\s+)*(async\s+)?def\s+[a-z]\w*\(\s*(self,\s*)?request\b'
    parameter: '^(\w*(name|path|file|url|query|term|host))\b'
joins: '^(os\.path\.join|posixpath\.join|(pathlib\.|anyio\.)?(Pure)?Path)$'
passes: >-
  ^(str|bytes|dict|list|sorted|json\.loads|base64\.\w*decode|io\.(Bytes|String)IO|textwrap\.dedent|shlex\.split|
  os\.path\.(abspath|realpath|normpath|expanduser)|urllib\.parse\.(unquote\w*|urljoin|urlparse|urlsplit|parse_qs)|
  urllib\.request\.Request)$
  |^\.([lr]?strip|lower|upper|title|decode|encode|r?split|getlist|resolve|absolute|expanduser|read|items|values|keys|
  remove(pre|suf)fix|geturl|pop|with_suffix)$
normalises: >-
  ^\.(urlparse|urlsplit|URL|hostname|netloc|host|resolve|realpath|abspath|normpath|commonpath|parents?|str|lower|upper|
  strip|ip_address|gethostbyname)$
sanitisers:
  - call: '(?i)(^|\.)(\w*(escape|saniti[sz]e|slug)\w*|quote\w*|secure_\w+|_?safe_\w+|clean\w*|get_valid_filename)$'
  - {call: '\.get(list)?$', with: 'type\s*=\s*(int|float)'}
  - {for: path, call: '(^|\.)basename$|Path\(\)\.(name|stem|suffix)$'}
checks:
  - {call: '^\.includes$|^equals$', when: "true"}
  - {call: '\.(fullmatch|match|search)$', when: "true false"}
  - {call: '\.is(digit|alnum|alpha|decimal|numeric|identifier)$', when: "true", receiver: .}
  - {call: '(?i)(^|\.)\w*(valid|allow|safe|trusted|permitted|inside|within)\w*$', when: "true"}
  - {call: '(^|\.)(_?(assert|ensure|validate|verify|check)(_\w+)?|ip_address|UUID|int)$', when: returns true}
  - {for: path, call: '\.(is_relative_to|relative_to)$', when: true returns, receiver: '(resolve|realpath|abspath)\('}
  - {for: path, call: '\.startswith$|^\.includes$', when: "true", receiver: '(resolve|realpath|abspath|normpath)\('}
  - {for: path, call: '^\.includes$', with: '^.(\.\.|/).$', when: "false", receiver: .}
  # An ID for which there is a record is one that the program made.
  - {for: path, call: '\.(get|find\w*)$', with: '(\b|_)id\b', when: "true"}
  - {for: path, call: '(^|\.)get_(object_)?or_404$', with: '(\b|_)id\b', when: returns}
  - {for: url redirect, call: '\.startswith$', with: '^.https?://[^/]+/', when: "true", receiver: .}
  - {for: url redirect, call: '\.endswith$', with: '^.\.', when: "true", receiver: 'host'}
  - {for: redirect, call: '\.startswith$', with: '^\(?.//', when: "false", receiver: .}

rules:
  - id: request-to-sql
    use: sql
    from: request
    message: A request decides this SQL text
    fix: &sql-fix Pass values as query parameters, and pick a column's name from a list of allowed ones.
    sinks:
      - call: &runs-sql '(^|\.)(execute|executemany|executescript|exec_driver_sql|execute_sql|raw|RawSQL|text|query|
          fetch|fetchrow|fetchval|fetch_all|fetch_one|read_sql|read_sql_query|SQL|sql)$'
        takes: 0 query sql
        text: &sql '(?is)\b(select\s.*\sfrom|insert\s+(or\s+\w+\s+)?into|update\s.*\sset|delete\s+from|drop\s+table)\b'
      - call: '^sqlalchemy(\.sql)?\.text$|\.RawSQL$|\.objects\.raw$|(cursor|cur|cursor\(\))\.execute$'
  - id: joined-sql
    use: sql
    from: argument
    message: An argument becomes part of the SQL text
    fix: *sql-fix
    sinks:
      - call: *runs-sql
        takes: 0 query sql
        text: *sql
        after: '(?i)([=<>(,]\s*''%?|like\s+''%?|\b(where|and|or)\s+[\w.]+\s*=\s*)$'
  - id: request-to-shell
    use: shell
    from: request
    message: A request decides what this shell runs
    fix: &shell-fix Run a fixed program with a list of arguments, without a shell.
    sinks:
      - call: &runs-shell '^(os\.(system|popen)|subprocess\.get(status)?output|asyncio\.create_subprocess_shell)$|
          \.exec_command$'
      - call: &starts '^(subprocess\.(run|call|check_call|check_output|Popen)|asyncio\.create_subprocess_exec)$'
        with: 'shell\s*=\s*True'
      - {call: *starts, takes: script}
      - {call: *starts, takes: program, after: '^$'}
  - id: shell-command
    use: shell
    from: argument
    message: An argument becomes part of a shell's command
    fix: *shell-fix
    sinks:
      - {call: *runs-shell, after: '\w\s'}
      - {call: *starts, with: 'shell\s*=\s*True', after: '\w\s'}
      - {call: *starts, takes: script}
  - id: request-to-path
    use: path
    from: request
    message: A request decides this path
    fix: Keep only os.path.basename(name), use send_from_directory, or resolve the path and check is_relative_to.
    sinks:
      - call: >-
          ^(open|(io|codecs|aiofiles)\.open|os\.(remove|unlink|rmdir|listdir|makedirs|mkdir)|shutil\.rmtree|
          (flask|quart)\.(send_file|send_from_directory))$|(^|\.)FileResponse$
        takes: 0 path file
        unless: 'BytesIO'
      - {call: '^(os\.(rename|replace)|shutil\.(copy(2|file|tree)?|move))$', takes: 0 1}
      - {call: '\.files\b.*\.save$'}
      - {call: '\.(read_text|read_bytes|write_text|write_bytes|unlink|open|iterdir)$', takes: receiver}
  - id: request-to-url
    use: url
    from: request
    message: A request decides the host of this URL
    fix: Keep the host constant, or check urlparse(url).hostname against a list of allowed hosts.
    sinks:
      - call: >-
          ^(requests|httpx|aiohttp)(\.\w+\(\))?\.(get|post|put|patch|delete|head)$|^urllib\.request\.url(open|retrieve)$
        takes: 0 url
        after: &opens-host '^(\w*:?//[^/?\#\x00]*)?$'
        # This is how a service that must fetch any URL keeps away from private addresses.
        unless: &guards-dialer '(?s)(?i:guard|safe|ssrf|public)\w*(Adapter|Transport|Connector)\('
      - call: '^(requests|httpx|aiohttp|urllib3)(\.\w+\(\))?\.(request|stream)$'
        takes: 1 url
        after: *opens-host
        unless: *guards-dialer
  - id: request-to-html
    use: html
    from: request
    message: Text from a request becomes HTML
    fix: Escape the value with markupsafe.escape or html.escape, or let a template do so.
    sinks:
      - returns: *route
        text: &html '(?i)</?[a-z][a-z0-9]*[\s>]'
        unless: &not-html 'text/plain|PlainText|application/json'
      - call: '(^|\.)(Response|HttpResponse\w*|make_response)$|^self\.(write|finish)$'
        takes: 0 content text body
        text: *html
        unless: *not-html
      - {call: '(^|\.)(HttpResponse|make_response)$', after: '(?s).', unless: 'content_type|mimetype|Content-Type'}
      - {call: '(^|\.)(HTMLResponse|mark_safe|Markup|format_html)$', takes: 0 content}
  - id: request-to-code
    use: code
    from: request
    message: A request decides the text of this template
    fix: Keep the template constant, and pass the value as one of its variables.
    sinks:
      - call: '(^|\.)(render_template_string|from_string)$|^(jinja2|django\.template|mako\.template)\.Template$'
  - id: request-to-redirect
    use: redirect
    from: request
    message: A request decides which site this redirects to
    fix: Pick the target from a list, or check that it starts with "/" and not with "//".
    sinks:
      - call: '(^|\.)(redirect|HttpResponseRedirect|RedirectResponse|HTTPFound|HTTPSeeOther)$'
        takes: 0 url location
        after: '^$'
        unless: '\.netloc\b|(?i:referr?er)'
  - id: unsafe-deserialising
    message: This runs the code in what it reads
    fix: Use yaml.safe_load or json.loads.
    sinks:
      - call: '^(yaml\.unsafe_load(_all)?|jsonpickle\.decode|cloudpickle\.loads?)$'
  - id: unverified-tls
    message: Certificates are not verified
    fix: Verify certificates, with a CA of your own if need be.
    sinks:
      - {sets: '\.verify$|^verify_(ssl|certs)$', to: '^False$'}
      - {sets: '(verify_mode|cert_reqs)$', to: 'CERT_NONE.?$'}
      - {sets: '_create_default_https_context$', to: '_create_unverified_context$'}
      - {call: '^aiohttp\.', with: '\bssl\s*=\s*False'}
      - {call: '^requests\.[sS]ession\(\)\.\w+$|^httpx\.\w+Transport$', with: '\bverify\s*=\s*False'}
  - id: constant-key
    message: This key or password is written in the code
    fix: Read it from a file or the environment.
    sinks:
      - {call: '^(jose\.)?jwt\.(encode|decode)$', takes: 1 key, constant: true}
      - {sets: '^app\.(secret_key|config\[.(JWT_)?SECRET_KEY.\])$', constant: true}
      - call: '^(psycopg2?|pymysql|MySQLdb|mysql\.connector|asyncpg)\.connect$|^redis\.Redis$'
        takes: password passwd
        constant: true
        unless: 'localhost|127\.0\.0\.1'
  - id: guessable-secret
    message: The random module can be predicted
    fix: Use the secrets module.
    sinks:
      - {sets: '(?i)(token|secret|password|otp|salt|api_key)$', to: &random '\brandom\.(choices?|randint|getrandbits)\('}
      - {returns: '(?i)def\s\w*(token|secret|password|otp|api_key)\(', to: *random}
