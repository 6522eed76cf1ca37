package dataflow

import (
	"slices"
	"strings"
)

// unknownText stands for text that is not constant.
const unknownText = "\x00"

// maxText and maxTaints keep a value small, however often code doubles it.
const maxText, maxTaints = 4096, 32

// value is what is known of an expression.
type value struct {
	// text is one of the strings that it may be.
	text string
	// varies is set if it may also be one that is not constant.
	varies bool
	taints []taint
	// parts are the elements or fields of a list or object that the code spells out.
	parts []part
}

type part struct {
	key string
	value
}

// taint is outside text in a value.
type taint struct {
	origin origin
	source *node
	// before is the text that precedes it.
	before string
	// via lists, one on each line, the files that it passes through.
	via string
}

var unknown = value{text: unknownText}

func (v value) isVariable() bool { return v.varies || strings.Contains(v.text, unknownText) }

func (v value) isConstant() bool { return v.text != "" && !v.isVariable() }

func (v *value) addTaint(t taint) {
	isSame := func(other taint) bool { return other.source == t.source && other.before == t.before }
	if len(v.taints) < maxTaints && !slices.ContainsFunc(v.taints, isSame) {
		v.taints = append(v.taints, t)
	}
}

// concat returns the values' texts, one after the other.
func concat(values ...value) (joined value) {
	for _, v := range values {
		if v.parts != nil {
			v = v.element(anyKey)
		}
		for _, t := range v.taints {
			t.before = tail(joined.text + t.before)
			joined.addTaint(t)
		}
		joined.varies = joined.varies || v.varies
		joined.text = tail(joined.text + v.text)
	}
	return joined
}

func tail(text string) string { return text[max(0, len(text)-maxText):] }

// either returns a value that may be any of some.
func either(values ...value) (merged value) {
	for _, v := range values {
		merged.varies = merged.varies || v.isVariable()
		if len(v.text) > len(merged.text) {
			merged.text = v.text
		}
		for _, t := range v.taints {
			merged.addTaint(t)
		}
		if len(merged.parts) < maxText {
			merged.parts = append(merged.parts, v.parts...)
		}
	}
	return merged
}

// element returns a field or an element. What a key selects does not come from the key.
func (v value) element(key string) value {
	found := []value{{text: unknownText, taints: v.taints}}
	for _, p := range v.parts {
		if key == anyKey || p.key == key || p.key == "" {
			found = append(found, p.value)
		}
	}
	return either(found...)
}

// words returns the values with each list replaced by its elements.
func words(values []value) (all []value) {
	for _, v := range values {
		if v.parts == nil {
			all = append(all, v)
		}
		for _, p := range v.parts {
			if p.key == "" {
				all = append(all, p.value)
			}
		}
	}
	return all
}
