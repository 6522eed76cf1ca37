package golang

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/securego/gosec/v2"
	"golang.org/x/tools/go/packages"
)

// listMode finds packages and their imports, and builds nothing.
const listMode = packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps |
	packages.NeedModule | packages.NeedTypesSizes

// loadTypes returns packages that were found in listMode, with their syntax and types.
//
// packages.Load would first compile each of them, which after a change is most of a review's time. Here only
// libraries are compiled, once, and the project's own code is checked from source.
func loadTypes(config packages.Config, wanted []*packages.Package) ([]*packages.Package, error) {
	config.Fset = token.NewFileSet()
	own := map[*packages.Package]bool{}
	for pkg := range packages.Postorder(wanted) {
		importsOwn := slices.ContainsFunc(slices.Collect(maps.Values(pkg.Imports)),
			func(imported *packages.Package) bool { return own[imported] })
		if importsOwn || slices.Contains(wanted, pkg) || pkg.Module != nil && pkg.Module.Main {
			own[pkg] = true
		}
	}
	var parsing sync.WaitGroup
	for pkg := range own {
		parsing.Go(func() { parsePackage(config.Fset, pkg) })
	}
	err := loadLibraries(config, own)
	parsing.Wait()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(own)), usesCgo) {
		return loadCompiled(config, wanted)
	}
	checks := map[*packages.Package]func(){}
	for pkg := range own {
		checks[pkg] = sync.OnceFunc(func() {
			for _, imported := range pkg.Imports {
				if own[imported] {
					checks[imported]()
				}
			}
			checkTypes(pkg, slices.Contains(wanted, pkg))
		})
	}
	var checking sync.WaitGroup
	for _, check := range checks {
		checking.Go(check)
	}
	checking.Wait()
	return wanted, nil
}

// loadCompiled is for code with cgo, whose types only a build gives.
func loadCompiled(config packages.Config, wanted []*packages.Package) ([]*packages.Package, error) {
	var patterns []string
	for _, pkg := range wanted {
		if pkg.ID == "command-line-arguments" {
			patterns = append(patterns, pkg.GoFiles...)
		} else {
			patterns = append(patterns, pkg.ID)
		}
	}
	config.Mode, config.ParseFile = gosec.LoadMode, parseAsWritten
	return packages.Load(&config, patterns...)
}

// loadLibraries gives the packages that the project's own import their types.
func loadLibraries(config packages.Config, own map[*packages.Package]bool) error {
	libraries := map[string]*packages.Package{}
	for pkg := range own {
		for _, imported := range pkg.Imports {
			if !own[imported] && len(imported.Errors) == 0 {
				libraries[imported.ID] = imported
			}
		}
	}
	if len(libraries) == 0 {
		return nil
	}
	config.Mode = packages.NeedName | packages.NeedTypes
	loaded, err := packages.Load(&config, slices.Sorted(maps.Keys(libraries))...)
	for _, pkg := range loaded {
		if library := libraries[pkg.ID]; library != nil {
			library.Types, library.IllTyped, library.Errors = pkg.Types, pkg.IllTyped, pkg.Errors
		}
	}
	return err
}

func parsePackage(fset *token.FileSet, pkg *packages.Package) {
	pkg.Fset, pkg.CompiledGoFiles = fset, pkg.GoFiles
	for _, name := range pkg.GoFiles {
		var syntax *ast.File
		src, err := os.ReadFile(name)
		if err == nil {
			syntax, err = parseAsWritten(fset, name, src)
		}
		if err != nil {
			pkg.Errors = append(pkg.Errors, packages.Error{Msg: err.Error(), Kind: packages.ParseError})
		} else {
			pkg.Syntax = append(pkg.Syntax, syntax)
		}
	}
}

func usesCgo(pkg *packages.Package) bool {
	return slices.ContainsFunc(pkg.Syntax, func(file *ast.File) bool {
		return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"C"` })
	})
}

// importer finds what a package imports among the packages that have their types already.
type importer map[string]*packages.Package

// Import fails for a package with errors.
func (imports importer) Import(path string) (*types.Package, error) {
	pkg := imports[path]
	switch {
	case pkg != nil && len(pkg.Errors) > 0:
		return nil, errors.New(pkg.Errors[0].Msg)
	case pkg == nil || pkg.Types == nil || pkg.IllTyped:
		return nil, fmt.Errorf("%s does not compile", path)
	}
	return pkg.Types, nil
}

// checkTypes records only the first error, since others may follow from it.
func checkTypes(pkg *packages.Package, withBodies bool) {
	config := types.Config{Importer: importer(pkg.Imports), Sizes: pkg.TypesSizes, IgnoreFuncBodies: !withBodies}
	if pkg.Module != nil && pkg.Module.GoVersion != "" {
		config.GoVersion = "go" + pkg.Module.GoVersion
	}
	pkg.TypesInfo = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{},
		Uses: map[*ast.Ident]types.Object{}, Implicits: map[ast.Node]types.Object{},
		Instances: map[*ast.Ident]types.Instance{}, Scopes: map[ast.Node]*types.Scope{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, FileVersions: map[*ast.File]string{},
	}
	config.Error = func(error) {} // so that it goes on, and the rules that need no types still see the code
	var err error
	pkg.Types, err = config.Check(pkg.PkgPath, pkg.Fset, pkg.Syntax, pkg.TypesInfo)
	if err != nil && len(pkg.Errors) == 0 {
		pkg.Errors = []packages.Error{{Msg: err.Error(), Kind: packages.TypeError}}
	}
	pkg.IllTyped = len(pkg.Errors) > 0
}
