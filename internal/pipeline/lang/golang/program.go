package golang

import (
	"go/types"
	"maps"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"
)

// program is the project's own code in SSA form, indexed so that a value can be followed backwards.
type program struct {
	// calls lists every call in it.
	calls []ssa.CallInstruction
	// trusted lists the conversions of text to a type that html/template does not escape.
	trusted []*ssa.ChangeType
	// callers and callees link calls with the project's own functions, also through an interface.
	callers map[*ssa.Function][]ssa.CallInstruction
	callees map[ssa.CallInstruction][]*ssa.Function
	// stores holds the assignments to each variable that outlives a function: an *ssa.Global, or a field's *types.Var.
	stores map[any][]*ssa.Store
	// captured maps a closure's free variable to the variable that it stands for.
	captured map[*ssa.FreeVar]ssa.Value
	// checks caches checksIn.
	checks map[*ssa.Function][]check
}

// newProgram leaves out the packages that do not compile.
func newProgram(loaded []*packages.Package) *program {
	p := &program{
		callers: map[*ssa.Function][]ssa.CallInstruction{}, callees: map[ssa.CallInstruction][]*ssa.Function{},
		stores: map[any][]*ssa.Store{}, captured: map[*ssa.FreeVar]ssa.Value{}, checks: map[*ssa.Function][]check{},
	}
	functions := functionsOf(loaded)
	methods := map[string][]*ssa.Function{}
	for _, fn := range functions {
		if fn.Signature.Recv() != nil {
			methods[fn.Name()] = append(methods[fn.Name()], fn)
		}
		for _, block := range fn.Blocks {
			for _, instruction := range block.Instrs {
				p.index(instruction)
			}
		}
	}
	own := map[string]bool{}
	for _, pkg := range loaded {
		own[pkg.PkgPath] = true
	}
	for _, call := range p.calls {
		// An interface of a library's, such as io.Writer, would link code that has nothing in common.
		if call.Common().IsInvoke() && !own[nameOf(call).pkg] {
			continue
		}
		for _, callee := range calleesOf(call.Common(), methods) {
			p.callees[call] = append(p.callees[call], callee)
			p.callers[callee] = append(p.callers[callee], call)
		}
	}
	return p
}

// functionsOf lists the functions, methods, closures and initialisers of some packages, in a fixed order.
func functionsOf(loaded []*packages.Package) (functions []*ssa.Function) {
	whole, built := ssautil.Packages(loaded, 0)
	var add func(*ssa.Function)
	add = func(fn *ssa.Function) {
		if fn != nil && len(fn.Blocks) > 0 {
			functions = append(functions, fn)
			for _, closure := range fn.AnonFuncs {
				add(closure)
			}
		}
	}
	for i, pkg := range built {
		if pkg == nil {
			continue
		}
		pkg.Build()
		add(pkg.Func("init"))
		declared := slices.DeleteFunc(slices.Collect(maps.Values(loaded[i].TypesInfo.Defs)), func(o types.Object) bool {
			_, isFunction := o.(*types.Func)
			return !isFunction
		})
		slices.SortFunc(declared, func(a, b types.Object) int { return int(a.Pos() - b.Pos()) })
		for _, object := range declared {
			add(whole.FuncValue(object.(*types.Func)))
		}
	}
	return functions
}

func (p *program) index(instruction ssa.Instruction) {
	switch i := instruction.(type) {
	case ssa.CallInstruction:
		p.calls = append(p.calls, i)
	case *ssa.ChangeType:
		if strings.HasPrefix(typeName(i.Type()), "html/template.") && isString(i.Type()) {
			p.trusted = append(p.trusted, i)
		}
	case *ssa.Store:
		if variable := variableAt(i.Addr); variable != nil {
			p.stores[variable] = append(p.stores[variable], i)
		}
	case *ssa.MakeClosure:
		for n, variable := range i.Fn.(*ssa.Function).FreeVars {
			p.captured[variable] = i.Bindings[n]
		}
	}
}

// variableAt returns the key of program.stores for an address, or nil.
func variableAt(address ssa.Value) any {
	switch a := address.(type) {
	case *ssa.Global:
		return a
	case *ssa.FieldAddr:
		return fieldOf(a.X, a.Field)
	}
	return nil
}

// fieldOf returns a field of a struct, or of the struct that a pointer points to.
func fieldOf(holder ssa.Value, index int) *types.Var {
	kind := holder.Type().Underlying()
	if pointer, ok := kind.(*types.Pointer); ok {
		kind = pointer.Elem().Underlying()
	}
	if fields, ok := kind.(*types.Struct); ok {
		return fields.Field(index).Origin()
	}
	return types.NewField(holder.Pos(), nil, "", holder.Type(), false) // of a type parameter
}

// calleesOf returns the project's own functions that a call may run. It does not follow a function in a variable.
func calleesOf(call *ssa.CallCommon, methods map[string][]*ssa.Function) (callees []*ssa.Function) {
	if !call.IsInvoke() {
		callee := call.StaticCallee()
		if callee != nil && callee.Origin() != nil {
			callee = callee.Origin()
		}
		if callee == nil || len(callee.Blocks) == 0 {
			return nil
		}
		return []*ssa.Function{callee}
	}
	wanted, isInterface := call.Value.Type().Underlying().(*types.Interface)
	for _, method := range methods[call.Method.Name()] {
		receiver := method.Signature.Recv().Type()
		if isInterface && (types.Implements(receiver, wanted) || types.Implements(types.NewPointer(receiver), wanted)) {
			callees = append(callees, method)
		}
	}
	return callees
}

// callee names what a call runs.
type callee struct {
	// pkg is an import path, name is such as "Query", and full such as "(*database/sql.DB).Query".
	pkg, name, full string
}

// nameOf returns the zero callee for a function in a variable.
func nameOf(call ssa.CallInstruction) callee {
	common := call.Common()
	if builtin, ok := common.Value.(*ssa.Builtin); ok {
		return callee{"builtin", builtin.Name(), builtin.Name()}
	}
	function := common.Method
	if static := common.StaticCallee(); static != nil {
		function, _ = static.Object().(*types.Func)
	}
	if function == nil || function.Pkg() == nil {
		return callee{}
	}
	return callee{function.Pkg().Path(), function.Name(), function.FullName()}
}

// argumentsOf lists what a call passes, starting with any receiver.
func argumentsOf(call ssa.CallInstruction) []ssa.Value {
	common := call.Common()
	if common.IsInvoke() {
		return append([]ssa.Value{common.Value}, common.Args...)
	}
	return common.Args
}

// spread returns the elements of a slice that is written out, as variadic arguments are. For any other it returns
// the slice itself.
func spread(list ssa.Value) (elements []ssa.Value) {
	if slice, ok := list.(*ssa.Slice); ok {
		for _, element := range users[*ssa.IndexAddr](slice.X) {
			for _, store := range users[*ssa.Store](element) {
				elements = append(elements, store.Val)
			}
		}
	}
	if elements == nil {
		return []ssa.Value{list}
	}
	return elements
}

// users returns the instructions of one kind that use a value.
func users[T ssa.Instruction](v ssa.Value) (found []T) {
	if v.Referrers() == nil {
		return nil
	}
	for _, user := range *v.Referrers() {
		if typed, ok := user.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}
