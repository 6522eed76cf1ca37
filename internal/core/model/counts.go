package model

// Counts is a usage as any of the three APIs writes it. Each leaves the members of the others at zero.
type Counts struct {
	// In Messages, Input leaves out what the cache read or wrote. In Responses it includes that.
	Input         int64       `json:"input_tokens"`
	Output        int64       `json:"output_tokens"`
	CacheRead     int64       `json:"cache_read_input_tokens"`
	CacheWrite    int64       `json:"cache_creation_input_tokens"`
	InputDetails  countsInput `json:"input_tokens_details"`
	OutputDetails countsReply `json:"output_tokens_details"`

	// These are the names in Chat Completions.
	Prompt            int64       `json:"prompt_tokens"`
	Completion        int64       `json:"completion_tokens"`
	Total             int64       `json:"total_tokens"`
	PromptDetails     countsInput `json:"prompt_tokens_details"`
	CompletionDetails countsReply `json:"completion_tokens_details"`
}

type countsInput struct {
	Cached  int64 `json:"cached_tokens"`
	Written int64 `json:"cache_write_tokens"`
}

type countsReply struct {
	Reasoning int64 `json:"reasoning_tokens"`
}

// Usage returns what the counts add up to.
func (c Counts) Usage() Usage {
	if c.Prompt != 0 || c.Completion != 0 {
		return Usage{
			Input:      c.Prompt,
			Output:     max(c.Completion, c.Total-c.Prompt), // Gemini counts thinking in the total alone
			CacheRead:  c.PromptDetails.Cached,
			CacheWrite: c.PromptDetails.Written,
		}
	}
	return Usage{
		Input:      c.Input + c.CacheRead + c.CacheWrite,
		Output:     c.Output,
		CacheRead:  c.CacheRead + c.InputDetails.Cached,
		CacheWrite: c.CacheWrite + c.InputDetails.Written,
	}
}

// ShowThinking reports whether the counts say that the model thought.
func (c Counts) ShowThinking() bool {
	return c.OutputDetails.Reasoning+c.CompletionDetails.Reasoning > 0 || c.Usage().Output > c.Output+c.Completion
}
