package templating

import "text/template/parse"

// printGuard names the function that ends each printing pipeline. Parse rejects it in a template's own text.
const printGuard = "_printable"

// outline is what a walk over a template learns. The walk also inserts the hooks of the limiter.
type outline struct {
	calls map[string]bool
	// reads are the paths into the data that the template starts from.
	reads          [][]string
	printsUnquoted bool
}

// scope says whether "." and "$" still stand for the whole data.
type scope struct{ dotIsData, dollarIsData bool }

// list puts an empty text around every node. text/template has no hook for loops and calls, but
// it writes even an empty text, and stops when the writer fails.
func (o *outline) list(list *parse.ListNode, in scope) {
	if list == nil {
		return
	}
	step := &parse.TextNode{NodeType: parse.NodeText}
	counted := []parse.Node{step}
	for _, node := range list.Nodes {
		o.node(node, in)
		counted = append(counted, node, step)
	}
	list.Nodes = counted
}

func (o *outline) node(node parse.Node, in scope) {
	switch node := node.(type) {
	case *parse.ActionNode:
		o.action(node, in)
	case *parse.IfNode:
		o.branch(&node.BranchNode, in, in)
	case *parse.RangeNode:
		o.branch(&node.BranchNode, in, scope{dollarIsData: in.dollarIsData})
	case *parse.WithNode:
		o.branch(&node.BranchNode, in, scope{dollarIsData: in.dollarIsData})
	case *parse.TemplateNode:
		o.pipe(node.Pipe, in)
	case *parse.PipeNode:
		o.pipe(node, in)
	case *parse.ChainNode:
		o.node(node.Node, in)
	case *parse.IdentifierNode:
		o.calls[node.Ident] = true
	case *parse.DotNode:
		o.read(in.dotIsData, nil)
	case *parse.FieldNode:
		o.read(in.dotIsData, node.Ident)
	case *parse.VariableNode:
		o.read(in.dollarIsData && node.Ident[0] == "$", node.Ident[1:])
	}
}

func (o *outline) action(action *parse.ActionNode, in scope) {
	pipe := action.Pipe
	o.pipe(pipe, in)
	if len(pipe.Decl) > 0 {
		return
	}
	if last, isCall := pipe.Cmds[len(pipe.Cmds)-1].Args[0].(*parse.IdentifierNode); !isCall || last.Ident != "regexQuoteMeta" {
		o.printsUnquoted = true
	}
	guard := parse.NewIdentifier(printGuard).SetPos(pipe.Pos)
	pipe.Cmds = append(pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pipe.Pos, Args: []parse.Node{guard}})
}

func (o *outline) branch(branch *parse.BranchNode, outside, inside scope) {
	o.pipe(branch.Pipe, outside)
	o.list(branch.List, inside)
	o.list(branch.ElseList, outside)
}

func (o *outline) pipe(pipe *parse.PipeNode, in scope) {
	if pipe == nil {
		return
	}
	for _, command := range pipe.Cmds {
		for _, argument := range command.Args {
			o.node(argument, in)
		}
	}
}

func (o *outline) read(fromData bool, path []string) {
	if fromData {
		o.reads = append(o.reads, path)
	}
}
