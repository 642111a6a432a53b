// The grammar. A hole, written «shape», stands for an expression of that shape. `T` and `U` are shapes chosen once
// for each use of a form. «shape+» sees the loop variables `K` (a key) and `V` (a `U`). «!name» is a literal of
// literals.ts, which is never swapped for something else.

function lines(text: string): readonly string[] {
  return text.trim().split(/\s*\n\s*/);
}

/** Forms whose result has shape `T`, whatever that is. */
export const anyShape = lines(`
  sensitive(«T»)
  sensitive(«T»)
  nonsensitive(«T»)
  ephemeralasnull(«T»)
  («bool» ? «T» : «T»)
  («bool» ? «T» : «T»)
  («bool» ? «T» : null)
  («bool» ? null : «T»)
  (true ? «T» : «any»)
  (false ? «T» : null)
  (local.later.bool ? «T» : «T»)
  (local.later.bool ? «T» : null)
  [«T», «T»][local.later.number - 7]
  «ordered T»[«index»]
  «ordered T».0
  «mapping T»[«key»]
  «mapping T».a
  "\${«T»}"
  try(«T», «T»)
  try(«any».a, «T»)
  element(«ordered T», «integer»)
  lookup(«mapping T», «key», «T»)
  lookup(«mapping T», «key», null)
  lookup(«mapping T», «key»)
  coalesce(«T», «T»)
  coalesce(null, «T», «T»)
  coalesce(«sequence T»...)
  one(«sequence T»)
  one([«T»])
  jsondecode(jsonencode(«T»))
  yamldecode(yamlencode(«T»))
  templatestring("$\${v}", { v = «T» })
`);

/** By the first word of the shape. For a collection, `T` is the shape of its elements. */
export const byShape: Readonly<Record<string, readonly string[]>> = {
  bool: lines(`
    !«bool»
    («bool» && «bool»)
    («bool» || «bool»)
    («bool» || «bool» && «bool»)
    («U» == «U»)
    («U» != «U»)
    («any» == «any»)
    («any» != null)
    («number» < «number»)
    («number» <= «number»)
    («number» > «number»)
    («number» >= «number»)
    («number» «!arithmetic» «number» «!comparison» «number» «!logic» «bool» == «bool»)
    can(«any»)
    can(«any»[«key»])
    issensitive(«any»)
    tobool(«bool»)
    tobool(«string»)
    alltrue(«sequence bool»)
    anytrue(«sequence bool»)
    contains(«sequence U», «U»)
    contains(concat(range(20), «ordered U»), «U»)
    startswith(«string», «string»)
    endswith(«string», «string»)
    strcontains(«string», «string»)
    cidrcontains(«cidr», «cidr»)
    cidrcontains(«cidr», cidrhost(«cidr», «integer»))
    fileexists(«!path»)
  `),
  number: lines(`
    («number» + «number»)
    («number» - «number»)
    («number» * «number»)
    («number» / «number»)
    («number» % «number»)
    («number» - «number» * «number» / «number»)
    («number» «!arithmetic» «number» «!arithmetic» -«number»)
    («bool» ? «number» : «bool» ? «number» : «number»)
    -«number»
    abs(«number»)
    ceil(«number»)
    floor(«number»)
    signum(«integer»)
    log(«number», «number»)
    pow(«number», «number»)
    max(«number», «number»)
    min(«sequence number»...)
    sum(«sequence number»)
    parseint(«digits», «base»)
    tonumber(«numeral»)
    tonumber(«number»)
    length(«string»)
    length(«sequence U»)
    length(«mapping U»)
    index(«ordered U», «U»)
    timecmp(«time», «time»)
  `),
  string: lines(`
    "a-\${«string»}"
    "\${«string»}\${«number»} \${«bool»}"
    "«!text»\${«string»}«!text»"
    " «!text» \${~ «string» ~} «!text»"
    "%{ if «bool» }\${«string»}%{ else }«!text»%{ endif }"
    "«!text» %{~ if «bool» ~} «!text» %{ endif }"
    "%{ for K, V in «sequence U» }\${K}=\${«string+»},%{ endfor }"
    "«!text»%{ for K, V in «mapping U» ~} \${«string+»}%{ endfor }"
    tostring(«number»)
    tostring(«string»)
    tostring(«bool»)
    upper(«string»)
    lower(«string»)
    core::title(«string»)
    strrev(«string»)
    chomp(«string»)
    trimspace(«string»)
    trim(«string», «string»)
    trimprefix(«string», «string»)
    trimsuffix(«string», «string»)
    indent(«!integer», «string»)
    substr(«string», «integer», «integer»)
    join(«string», «sequence string»)
    join(«string», «sequence string», «sequence number»)
    replace(«string», «string», «string»)
    replace(«string», "/«!regexpText»/", «replacement»)
    regex(«regexp», «string»)
    format("«!text»«!textVerb»«!text»", «string»)
    format("«!integerVerb» «!floatVerb»", «integer», «number»)
    format("«!floatVerb»", «number»)
    format("«!verb» «!verb»", «any», «any»)
    format("«!text»%v", «any»)
    format("%s %#v", «sequence U»...)
    formatdate(«dateFormat», «time»)
    timeadd(«time», «duration»)
    jsonencode(«any»)
    yamlencode(«any»)
    yamlencode({ («paragraph») = [«paragraph»], a = «paragraph» })
    base64encode(«string»)
    base64decode(base64encode(«string»))
    base64decode(«base64»)
    base64gzip(«paragraph»)
    base64gzip(jsonencode([for V in setproduct(range(«!size»), range(9)) : [md5(V[0] % 50), V, «paragraph»]]))
    base64gunzip(base64gzip(«string»))
    textencodebase64(«string», «charset»)
    textdecodebase64(«base64», «charset»)
    urlencode(«string»)
    urldecode(«string»)
    md5(«string»)
    sha1(«string»)
    sha256(«string»)
    sha512(«string»)
    base64sha256(«string»)
    base64sha512(«string»)
    uuidv5(«namespace», «string»)
    [uuid(), timestamp(), bcrypt(«string»), substr(plantimestamp(), 0, 2)][«index»]
    rsadecrypt(«ciphertext», file("keys/«!keyFile»"))
    cidrhost(«cidr», «integer»)
    cidrnetmask(«cidr»)
    cidrsubnet(«cidr», «integer», «integer»)
    abspath(«string»)
    basename(«string»)
    dirname(«string»)
    pathexpand(«string»)
    file(«!path»)
    filebase64(«!path»)
    [filemd5(«!path»), filesha1(«!path»), filesha256(«!path»)][«index»]
    [filesha512(«!path»), filebase64sha256(«!path»), filebase64sha512(«!path»)][«index»]
    templatefile(«!path», { a = «string», b = «sequence string» })
    templatestring("«!text»$\${a}", «mapping string»)
    templatestring(«!template», { a = «string», b = «bool», c = «sequence string» })
    templatestring(«!heredoc», { a = «string», b = «bool», c = «sequence string» })
  `),
  list: lines(`
    tolist(«sequence T»)
    tolist(«sequence T»)
    tolist([«T», «any»])
    distinct(«sequence T»)
    reverse(«list T»)
    reverse(«set T»)
    concat(«list T», «list T»)
    concat(«list T», «list U»)
    slice(«list T», «index», «index»)
    values(«map T»)
    coalescelist(«list T», «list T»)
    matchkeys([«T», «T»], [«U», «U»], «sequence U»)
    matchkeys(«sequence T», «sequence key», «sequence key»)
    chunklist(«sequence T», «integer»)[0]
    «list T»[*]
    «set T»[*]
    «list mapping T»[*].a
    «set ordered T»[*][0]
    («bool» ? «tuple T» : [])
  `),
  "list string": lines(`
    split(«string», «string»)
    sort(«sequence string»)
    compact(«sequence string»)
    keys(«map U»)
    regexall(«regexp», «string»)
    formatlist("«!textVerb»-«!verb»", «sequence string», «any»)
    formatlist("%v%v", «sequence U», «sequence U»)
    cidrsubnets(«cidr», «integer», «integer», «integer»)
  `),
  "list number": lines(`
    range(«integer»)
    range(«integer», «number»)
    range(«number», «number», «number»)
  `),
  set: lines(`
    toset(«sequence T»)
    toset(«sequence T»)
    toset([«T», «any»])
    setunion(«sequence T», «sequence T»)
    setunion(«sequence T», «sequence U»)
    setintersection(«sequence T», «sequence T»)
    setsubtract(«sequence T», «sequence T»)
    («bool» ? «set T» : «tuple T»)
  `),
  "set string": lines(`fileset(«!directory», «!glob»)`),
  tuple: lines(`
    [for V in «sequence U» : «T+»]
    [for K, V in «sequence U» : «T+» if «bool+»]
    [for K, V in «mapping U» : «T+»]
    [for V in «sequence T» : V]
    [for V in «mapping T» : V if V != null]
    concat(«ordered T», «ordered T»)
    concat(«sequence ordered T»...)
    flatten(«sequence sequence T»)
    flatten([«T», «sequence T», [«any»]])
    reverse(«tuple T»)
    slice(«tuple T», «index», «index»)
    values(«object T»)
    coalescelist(«ordered T», «ordered T», «any»)
    «T»[*]
    «tuple T»[*]
    «tuple mapping T»[*][«key»]
    «tuple mapping T».*.a
    «sequence sequence mapping T»[*][*].a[0]
  `),
  "tuple string": lines(`keys(«object U»)`),
  map: lines(`
    tomap(«mapping T»)
    tomap(«mapping T»)
    tomap({ a = «T», b = «any» })
    merge(«map T», «map T»)
    zipmap(«sequence key», «list T»)
    zipmap([«key», «key»], tolist([«T», «T»]))
    («bool» ? «object T» : {})
  `),
  object: lines(`
    { for K, V in «mapping U» : K => «T+» }
    { for K, V in «sequence U» : «string+» => «T+» if «bool+» }
    { («string») = «T», a : «T» }
    merge(«mapping T», «mapping T»)
    merge(«mapping T», null, «mapping U»)
    merge(«sequence mapping T»...)
    zipmap([«key», «key»], [«T», «T»])
    zipmap(«sequence key», «tuple T»)
  `),
  any: lines(`
    setproduct(«sequence T», «sequence U»)
    chunklist(«sequence T», «integer»)
    transpose(«mapping sequence string»)
    { for K, V in «sequence U» : «key+» => «T+»... }
    [«T», «U», «any»]
    { a = «T», b = «U», c = «any» }
    («bool» ? «T» : «U»)
    («bool» ? [«T», «U»] : [«U»])
    («bool» ? { a = «T», b = «U» } : { a = «U» })
    coalesce(«T», «U»)
    («bool» ? «sequence T» : tolist([]))
    («bool» ? tomap({}) : «mapping T»)
    («bool» ? «sequence T» : «sequence U»)
    («bool» ? «mapping T» : «mapping U»)
    («bool» ? «sequence mapping T» : [{ a = null }, {}])
    tolist([«mapping T», «mapping T», «mapping U»])
    tomap({ a = «sequence T», b = [], c = «sequence U» })
    toset([{ a = «T», b = null }, { a = null, b = «U» }])
    setproduct(«sequence T», «sequence T», «sequence U»)
    csvdecode(«csv»)
    jsondecode(«json»)
    yamldecode(«yaml»)
    yamldecode(«json»)
    local.later
    local.later.object
  `),
};

/** Unknown during the plan, by shape. */
export const laterValues: Readonly<Record<string, string>> = {
  string: "local.later.string",
  number: "local.later.number",
  integer: "local.later.number",
  index: "(local.later.number - 6)",
  key: "local.later.list[0]",
  bool: "local.later.bool",
  "list string": "local.later.list",
  "set string": "local.later.set",
  "map number": "local.later.map",
  "object string": "local.later.object",
  "object number": "local.later.object",
};
