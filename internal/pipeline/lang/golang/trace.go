package golang

import (
	"go/constant"
	"go/token"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// trace follows text backwards from where it is used to where it may come from: through expressions, variables,
// fields and the calls of the project's own functions. A library's function ends the trace, unless it is known to
// pass its arguments on.
type trace struct {
	*program
	// visit, if set, sees each value on the way, and reports whether to go on to that value's inputs.
	visit func(ssa.Value, route) bool
	// origin, if set, sees each value that has no inputs: a constant, the result of a library's function, or a
	// parameter of a function that the project never calls.
	origin func(ssa.Value, route)
	// heedsChecks ends the trace at a value that is sanitised, or cannot get to its use without passing a check.
	heedsChecks bool

	seen map[traceKey]bool
}

// route is how a trace came to a value.
type route struct {
	// use is the block that uses the value. For an input of a phi, next is the phi's block.
	use, next *ssa.BasicBlock
	// entered lists the calls whose results are being followed, the innermost last.
	entered []ssa.CallInstruction
	history
}

const maxFieldDepth = 3

// history is what a route has passed through.
type history struct {
	// joined is set if the value is later put together with other text.
	joined bool
	// fromCaller is set if the value is later passed to a function that joins it.
	fromCaller bool
	// configured is set if the value is later kept in a receiver, a global or a string type of its own.
	configured bool
	// fields[:depth] are the fields that are later selected from the value, the first to be selected last.
	fields [maxFieldDepth]*types.Var
	depth  int
}

type traceKey struct {
	value     ssa.Value
	use, next *ssa.BasicBlock
	entered   ssa.CallInstruction
	history
}

// at returns the route for the inputs of an instruction. If that always runs before the use, the use stays the same,
// since a value may be checked after something has been built from it.
func (r route) at(instruction ssa.Instruction) route {
	block := instruction.Block()
	if r.use == nil || r.use.Parent() != block.Parent() || !block.Dominates(r.use) {
		r.use, r.next = block, nil
	}
	return r
}

// field returns the field that is selected from the value first, or nil, and the route for what that field holds.
func (r route) field() (*types.Var, route) {
	if r.depth == 0 {
		return nil, r
	}
	r.depth--
	field := r.fields[r.depth]
	r.fields[r.depth] = nil
	return field, r
}

// whole returns the route for a value that something is parsed or copied out of.
func (r route) whole() route {
	r.fields, r.depth = [maxFieldDepth]*types.Var{}, 0
	return r
}

func (t *trace) followAll(values []ssa.Value, r route) {
	for _, v := range values {
		t.follow(v, r)
	}
}

func (t *trace) follow(v ssa.Value, r route) {
	key := traceKey{value: v, use: r.use, next: r.next, history: r.history}
	if len(r.entered) > 0 {
		key.entered = r.entered[len(r.entered)-1]
	}
	if t.seen[key] || !carriesText(v.Type()) {
		return
	}
	if t.seen == nil {
		t.seen = map[traceKey]bool{}
	}
	t.seen[key] = true
	if t.heedsChecks && t.isChecked(v, r.use, r.next) {
		return
	}
	if instruction, ok := v.(ssa.Instruction); ok {
		r = r.at(instruction)
	}
	if _, named := types.Unalias(v.Type()).(*types.Named); named && isString(v.Type()) {
		r.configured = true
	}
	if t.visit == nil || t.visit(v, r) {
		t.followInputs(v, r)
	}
}

func (t *trace) followInputs(value ssa.Value, r route) {
	t.followFieldWrites(value, r)
	switch v := value.(type) {
	case *ssa.Const:
		t.reach(v, r)
	case *ssa.Parameter:
		t.followParameter(v, r)
	case *ssa.FreeVar:
		if variable := t.captured[v]; variable != nil {
			t.follow(variable, route{history: r.history})
		}
	case *ssa.Global:
		if len(t.stores[v]) == 0 {
			t.reach(v, r)
		}
		t.followStores(v, r)
	case *ssa.FieldAddr:
		t.followField(v.X, v.Field, r)
	case *ssa.Field:
		t.followField(v.X, v.Field, r)
	case *ssa.Phi:
		for i, input := range v.Edges {
			r.use, r.next = v.Block().Preds[i], v.Block()
			t.follow(input, r)
		}
	case *ssa.BinOp:
		r.joined = true
		t.followAll([]ssa.Value{v.X, v.Y}, r)
	case *ssa.Call:
		t.followResult(v, 0, r)
	case *ssa.Extract:
		if call, ok := v.Tuple.(*ssa.Call); ok {
			t.followResult(call, v.Index, r)
		} else {
			t.follow(v.Tuple, r)
		}
	case *ssa.Alloc, *ssa.MakeSlice, *ssa.MakeMap:
		t.followWrites(v, r)
	case ssa.Instruction:
		// A conversion, a load, an element or a part. What a key selects does not come from the key.
		if operands := v.Operands(nil); len(operands) > 0 && *operands[0] != nil {
			t.follow(*operands[0], r)
		}
	}
}

func (t *trace) followField(holder ssa.Value, index int, r route) {
	if r.depth < maxFieldDepth {
		r.fields[r.depth] = fieldOf(holder, index)
		r.depth++
		t.follow(holder, r)
	}
}

// followFieldWrites follows what a function assigns to the field that is later selected from a value.
func (t *trace) followFieldWrites(holder ssa.Value, r route) {
	field, inner := r.field()
	if field == nil {
		return
	}
	for _, address := range users[*ssa.FieldAddr](holder) {
		if fieldOf(holder, address.Field) == field {
			t.followWrites(address, inner)
			t.followFieldWrites(address, inner)
		}
	}
}

func (t *trace) reach(v ssa.Value, r route) {
	if t.origin != nil {
		t.origin(v, r)
	}
}

// followParameter goes back to the call that the trace has entered, or without one to every caller.
func (t *trace) followParameter(parameter *ssa.Parameter, r route) {
	function := parameter.Parent()
	index := slices.Index(function.Params, parameter)
	callers := t.callers[function]
	if last := len(r.entered) - 1; last >= 0 {
		callers, r.entered = r.entered[last:], r.entered[:last]
	} else {
		r.fromCaller = r.fromCaller || r.joined
	}
	isReceiver := index == 0 && function.Signature.Recv() != nil
	r.configured = r.configured || isReceiver
	if len(callers) == 0 {
		t.reach(parameter, r)
		// Nothing shows which object the method is called on, so it may be any that the project fills.
		if field, inner := r.field(); field != nil && isReceiver {
			t.followStores(field, inner)
		}
	}
	for _, call := range callers {
		if arguments := argumentsOf(call); index < len(arguments) {
			t.follow(arguments[index], r.at(call))
		}
	}
}

func (t *trace) followStores(variable any, r route) {
	r.entered, r.configured = nil, true
	for _, store := range t.stores[variable] {
		t.follow(store.Val, r.at(store))
	}
}

var (
	// passesText matches the packages whose functions return what they were given, in some form.
	passesText = regexp.MustCompile(`^(strings|bytes|fmt|path|path/filepath|net/url|net/textproto|io|` +
		`io/ioutil|bufio|regexp|strconv|encoding/(json|xml|base64)|mime/multipart)$`)
	// alsoPassesText matches single functions that do so.
	alsoPassesText = regexp.MustCompile(`^(\(net/http\.Header\)\.|net/http\.MaxBytesReader$|os/exec\.LookPath$)`)
	joinsText      = regexp.MustCompile(`^(Sprint|Join|Replace)`)
	// writesName matches the functions that write to their first argument, and decodesName those that fill their last.
	writesName  = regexp.MustCompile(`^(Write|Fprint|Copy$)`)
	decodesName = regexp.MustCompile(`(?i)decode|unmarshal|bind|parse|^read`)
)

func (t *trace) followResult(call *ssa.Call, index int, r route) {
	if t.heedsChecks && len(t.callees[call]) > 0 && isSanitiser(nameOf(call).name) {
		return
	}
	inner := r
	inner.entered = append(slices.Clip(r.entered), call)
	for _, callee := range t.callees[call] {
		for _, block := range callee.Blocks {
			if exit, ok := block.Instrs[len(block.Instrs)-1].(*ssa.Return); ok {
				t.follow(exit.Results[index], inner.at(exit))
			}
		}
	}
	name, arguments := nameOf(call), argumentsOf(call)
	switch {
	case len(t.callees[call]) > 0:
	case slices.Contains([]string{"builtin", "slices", "maps", "cmp"}, name.pkg):
		t.followAll(arguments, r)
	case passesText.MatchString(name.pkg) || alsoPassesText.MatchString(name.full):
		r.joined = r.joined || joinsText.MatchString(name.name)
		t.followAll(arguments, r.whole())
	default:
		t.reach(call, r)
		// Routers and frameworks have many functions that take something out of a request.
		for _, argument := range arguments {
			if isRequest(argument.Type()) {
				t.follow(argument, r.whole())
			}
		}
	}
}

// followWrites follows what a function puts into a variable, a slice, a map or a buffer.
func (t *trace) followWrites(container ssa.Value, r route) {
	for _, user := range users[ssa.Instruction](container) {
		switch u := user.(type) {
		case *ssa.Store:
			if u.Addr == container {
				t.follow(u.Val, r.at(u))
			}
		case *ssa.MapUpdate:
			t.follow(u.Value, r.at(u))
		case *ssa.IndexAddr, *ssa.MakeInterface, *ssa.Slice:
			t.followWrites(u.(ssa.Value), r)
			t.followFieldWrites(u.(ssa.Value), r)
		case *ssa.Call:
			t.followFilling(u, container, r)
		}
	}
}

// followFilling follows the arguments of a call that writes them into a container, which is one of them.
func (t *trace) followFilling(call *ssa.Call, container ssa.Value, r route) {
	name, arguments := nameOf(call).name, argumentsOf(call)
	r = r.at(call).whole()
	switch {
	case len(t.callees[call]) > 0:
		// A helper of the project's that gets a request and a variable of any type is taken to decode the request.
		for _, argument := range arguments {
			if types.IsInterface(container.Type()) && isRequest(argument.Type()) && decodesName.MatchString(name) {
				t.follow(argument, r)
			}
		}
	case writesName.MatchString(name) && arguments[0] == container:
		r.joined = true
		t.followAll(arguments[1:], r)
	case decodesName.MatchString(name) && arguments[len(arguments)-1] == container:
		t.followAll(arguments[:len(arguments)-1], r)
	}
}

// carriesText reports whether a value of a type can hold text of a request's or a caller's choosing.
func carriesText(kind types.Type) bool {
	if _, basic := kind.Underlying().(*types.Basic); basic {
		return isString(kind)
	}
	return !slices.Contains([]string{"error", "context.Context", "net/http.Response"}, typeName(kind))
}

// typeName returns the package and name of a named type or of a pointer to one. For other types it returns "".
func typeName(kind types.Type) string {
	if pointer, ok := types.Unalias(kind).(*types.Pointer); ok {
		kind = pointer.Elem()
	}
	named, ok := types.Unalias(kind).(*types.Named)
	switch {
	case !ok:
		return ""
	case named.Obj().Pkg() == nil:
		return named.Obj().Name()
	}
	return named.Obj().Pkg().Path() + "." + named.Obj().Name()
}

func isString(kind types.Type) bool {
	basic, ok := kind.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsString != 0
}

// constantText returns the text of a string constant.
func constantText(v ssa.Value) (text string, ok bool) {
	c, ok := v.(*ssa.Const)
	if !ok || c.Value == nil || c.Value.Kind() != constant.String {
		return "", false
	}
	return constant.StringVal(c.Value), true
}

// loadedFrom returns the address that a value is read from, or nil.
func loadedFrom(v ssa.Value) ssa.Value {
	if load, ok := v.(*ssa.UnOp); ok && load.Op == token.MUL {
		return load.X
	}
	return nil
}
