package diff

import "slices"

// Answer is what a live API server said of an object in a dry run.
type Answer struct {
	Object Object
	// Refusal is why the server refuses the object, or "".
	Refusal string
	// Warnings are those that the server sent with its answer.
	Warnings []string
}

// addAnswers turns the server's answers into findings. An object can get an answer
// without changing, so it returns extra pairs that have nothing but findings.
func (c *comparison) addAnswers(answers []Answer) (unchanged []*pair) {
	changed := make(map[identity]*pair, len(c.pairs))
	for _, p := range c.pairs {
		changed[p.id] = p
	}
	for _, answer := range answers {
		p := changed[c.identify(&answer.Object)]
		if p == nil {
			p = c.newPair(&answer.Object, &answer.Object, Changed)
			unchanged = append(unchanged, p)
		}
		if answer.Refusal != "" {
			// The server's own word replaces a prediction.
			p.findings = slices.DeleteFunc(p.findings, func(f finding) bool { return f.kind == RiskRefused })
			p.report(finding{kind: RiskRefused, message: "the server refuses it:", details: []string{answer.Refusal}, hint: blocksStage})
		}
		p.reportIfDetailed(finding{kind: RiskServerWarning, message: "the server warns:", details: answer.Warnings})
	}
	return unchanged
}
