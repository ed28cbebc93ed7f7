//! A formula's text to steps. `docs/formulas.md` describes the language.

use std::ops::Range;

use super::graph::{Step, StepGraph, StepId, Variable};
use super::lexer::{Lexeme, Symbol, fault_at, lexemes};
use super::operation::Operation;
use crate::error::{Error, Result, excerpt, nearest};

const MAX_BYTES: usize = 64 << 10;
const MAX_STEPS: usize = 1000;
const MAX_DEPTH: usize = 100;

const UNARY: [(&str, Operation); 5] = [
    ("ln", Operation::Ln),
    ("log2", Operation::Log2),
    ("exp", Operation::Exp),
    ("sqrt", Operation::Sqrt),
    ("abs", Operation::Abs),
];
const OTHER_FUNCTIONS: [&str; 3] = ["min", "max", "if"];

/// The names whose definitions are the parts of a model.
const SCORE: &str = "score";
const ABSENT: &str = "absent";
const DOCUMENT: &str = "document";
const LOG_BASE: &str = "logbase";
const PARTS: [&str; 4] = [SCORE, ABSENT, DOCUMENT, LOG_BASE];

/// What papers and other engines call our variables.
#[rustfmt::skip]
const OTHER_NAMES: [(&str, &str); 10] = [
    ("doclen", "dl"), ("length", "dl"), ("len", "dl"), ("avglen", "avgdl"), ("freq", "tf"), ("ttf", "cf"), ("ctf", "cf"),
    ("idf", "ln(N / df)"), ("numdocs", "N"), ("e", "exp(1)"),
];

/// Gives the value that a parameter is set to, if it is, or says why its name will not do.
pub(crate) type ParameterValues<'a> = &'a mut dyn FnMut(&str, Option<f64>) -> Result<Option<f64>, String>;

pub(super) struct ParsedFormula {
    pub(super) graph: StepGraph,
    pub(super) score: StepId,
    pub(super) absent: Option<StepId>,
    pub(super) document: Option<StepId>,
    pub(super) log_base: Option<StepId>,
}

struct NamedValue<'a> {
    name: &'a str,
    /// Where it is defined. A parameter with no default is where it is first used.
    span: Range<usize>,
    step: StepId,
    is_used: bool,
}

struct FormulaParser<'a, 'p> {
    text: &'a str,
    lexemes: Vec<Lexeme<'a>>,
    at: usize,
    depth: usize,
    graph: StepGraph,
    named: Vec<NamedValue<'a>>,
    fields: &'a [String],
    parameters: ParameterValues<'p>,
}

fn functions<'a>() -> impl Iterator<Item = &'a str> {
    UNARY.iter().map(|(name, _)| *name).chain(OTHER_FUNCTIONS)
}

fn variable_names<'a>() -> impl Iterator<Item = &'a str> {
    Variable::NAMED.iter().map(|(name, _)| *name)
}

pub(super) fn parse(text: &str, fields: &[String], parameters: ParameterValues) -> Result<ParsedFormula> {
    if text.len() > MAX_BYTES {
        return Err(Error::invalid(format!("it is longer than {} KiB; shorten it", MAX_BYTES >> 10)));
    }
    let graph = StepGraph::default();
    let lexemes = lexemes(text)?;
    let mut parser = FormulaParser { text, lexemes, at: 0, depth: 0, graph, named: Vec::new(), fields, parameters };
    while parser.next().symbol != Symbol::End {
        if !parser.eat(";") {
            parser.statement()?;
        }
    }
    parser.finish()
}

impl<'a> FormulaParser<'a, '_> {
    fn ahead(&self, count: usize) -> &Lexeme<'a> {
        &self.lexemes[(self.at + count).min(self.lexemes.len() - 1)]
    }

    fn next(&self) -> &Lexeme<'a> {
        self.ahead(0)
    }

    fn eat(&mut self, sign: &'static str) -> bool {
        let is_there = self.next().symbol == Symbol::Sign(sign);
        self.at += usize::from(is_there);
        is_there
    }

    fn fault(&self, span: &Range<usize>, problem: impl AsRef<str>) -> Error {
        fault_at(self.text, span, problem.as_ref())
    }

    fn find(&self, name: &str) -> Option<&NamedValue<'a>> {
        self.named.iter().find(|own| own.name == name)
    }

    fn finish(self) -> Result<ParsedFormula> {
        let part = |name| self.find(name).map(|own| own.step);
        let no_score = "the score is missing; end with an expression that has no name, such as qtf * tf";
        let score = part(SCORE).ok_or_else(|| self.fault(&self.next().span, no_score))?;
        if let Some(idle) = self.named.iter().find(|own| !own.is_used && !PARTS.contains(&own.name)) {
            let cure =
                nearest(idle.name, PARTS).map_or("use it, or remove it".into(), |part| format!("did you mean {part}?"));
            return Err(self.fault(&idle.span, format!("{} is never used; {cure}", excerpt(idle.name))));
        }
        if let Some(own) = self.find(DOCUMENT).filter(|own| self.graph.needs[own.step].term) {
            let problem = "this part is added once, so it cannot use tf, df, cf or qtf; qlen is the sum of every qtf";
            return Err(self.fault(&own.span, problem));
        }
        let is_constant = |id| self.graph.list(id).steps.iter().all(|step| !matches!(step, Step::Variable(_)));
        if let Some(own) = self.find(LOG_BASE).filter(|own| !is_constant(own.step)) {
            return Err(self.fault(&own.span, "this must be a constant, such as 2 or exp(1)"));
        }
        let [absent, document, log_base] = [ABSENT, DOCUMENT, LOG_BASE].map(part);
        Ok(ParsedFormula { graph: self.graph, score, absent, document, log_base })
    }

    fn statement(&mut self) -> Result<()> {
        let Lexeme { symbol, span, .. } = self.next().clone();
        let name = match symbol {
            Symbol::Name(name) if self.ahead(1).symbol == Symbol::Sign("=") => {
                self.at += 2;
                name
            }
            _ => SCORE,
        };
        if name.contains('.') || name == "pi" || variable_names().chain(functions()).any(|taken| taken == name) {
            return Err(self.fault(&span, format!("{} cannot be given a value; choose another name", excerpt(name))));
        }
        if self.named.len() >= MAX_STEPS {
            return Err(self.fault(&span, format!("it has more than {MAX_STEPS} names; shorten it")));
        }
        let first = self.at;
        let mut step = self.comparison()?;
        if self.find(name).is_some() {
            let problem = match name {
                SCORE => "there is a score before this one; join them with an operator, or name the first".into(),
                _ => format!("{} already has a value; define each name once, before its first use", excerpt(name)),
            };
            return Err(self.fault(&span, problem));
        }
        let default = match &self.lexemes[first..self.at] {
            [Lexeme { symbol: Symbol::Number(value), .. }] => Some(*value),
            [Lexeme { symbol: Symbol::Sign("-"), .. }, Lexeme { symbol: Symbol::Number(value), .. }] => Some(-value),
            _ => None,
        };
        if default.is_some() && !PARTS.contains(&name) {
            step = self.parameter(name, &span, default)?;
        }
        self.named.push(NamedValue { name, span, step, is_used: false });
        let after = self.next().clone();
        match after.symbol {
            Symbol::Sign(")") => Err(self.fault(&after.span, "this bracket closes nothing; remove it, or open one")),
            _ if after.starts_line || self.eat(";") => Ok(()),
            _ => Err(self.unexpected()),
        }
    }

    /// For what follows a whole expression, and cannot.
    fn unexpected(&self) -> Error {
        let Lexeme { symbol, span, .. } = self.next();
        let problem = match symbol {
            Symbol::Sign("=") => "= gives a name its value; compare with ==",
            Symbol::Sign(",") => "a comma only separates a function's arguments; write decimals as 0.75",
            Symbol::Sign("<" | "<=" | ">" | ">=" | "==" | "!=") => "comparisons do not chain; write (a < b) * (b < c)",
            Symbol::Name(_) if self.ahead(1).symbol == Symbol::Sign("=") => "a ; is missing before this definition",
            _ => "an operator is missing before this; write * for a product",
        };
        self.fault(span, problem)
    }

    fn comparison(&mut self) -> Result<StepId> {
        let a = self.sum()?;
        let Some(sign) = ["<", "<=", ">", ">=", "==", "!="].into_iter().find(|sign| self.eat(sign)) else {
            return Ok(a);
        };
        let b = self.sum()?;
        Ok(match sign {
            "<" => self.graph.binary(Operation::Less, a, b),
            "<=" => self.graph.binary(Operation::AtMost, a, b),
            ">" => self.graph.binary(Operation::Less, b, a),
            ">=" => self.graph.binary(Operation::AtMost, b, a),
            "==" => self.graph.binary(Operation::Equal, a, b),
            _ => {
                let one = self.graph.number(1.0);
                let is_equal = self.graph.binary(Operation::Equal, a, b);
                self.graph.binary(Operation::Subtract, one, is_equal)
            }
        })
    }

    /// Operands that are joined from the left.
    fn chain(
        &mut self,
        operators: [(&'static str, Operation); 2],
        operand: fn(&mut Self) -> Result<StepId>,
    ) -> Result<StepId> {
        let mut left = operand(self)?;
        while let Some((_, operation)) = operators.into_iter().find(|(sign, _)| self.eat(sign)) {
            let right = operand(self)?;
            left = self.graph.binary(operation, left, right);
        }
        Ok(left)
    }

    fn sum(&mut self) -> Result<StepId> {
        self.chain([("+", Operation::Add), ("-", Operation::Subtract)], Self::product)
    }

    fn product(&mut self) -> Result<StepId> {
        self.chain([("*", Operation::Multiply), ("/", Operation::Divide)], Self::signed)
    }

    /// Every way of nesting passes through here.
    fn signed(&mut self) -> Result<StepId> {
        if self.depth == MAX_DEPTH {
            return Err(
                self.fault(&self.next().span, format!("it nests more than {MAX_DEPTH} deep; name some of its parts"))
            );
        }
        if self.graph.steps.len() >= MAX_STEPS {
            return Err(self.fault(&self.next().span, format!("it has more than {MAX_STEPS} steps; shorten it")));
        }
        self.depth += 1;
        let step = if self.eat("-") {
            let operand = self.signed()?;
            self.graph.unary(Operation::Negate, operand)
        } else if self.eat("+") {
            self.signed()?
        } else {
            self.power()?
        };
        self.depth -= 1;
        Ok(step)
    }

    fn power(&mut self) -> Result<StepId> {
        let base = self.atom()?;
        if !self.eat("^") {
            return Ok(base);
        }
        let exponent = self.signed()?;
        Ok(self.graph.binary(Operation::Power, base, exponent))
    }

    fn close(&mut self, opening: &Range<usize>) -> Result<()> {
        match self.next().symbol {
            Symbol::End | Symbol::Sign(";") => Err(self.fault(opening, "this bracket is never closed; add )")),
            Symbol::Sign(")") => {
                self.at += 1;
                Ok(())
            }
            _ => Err(self.unexpected()),
        }
    }

    fn atom(&mut self) -> Result<StepId> {
        let Lexeme { symbol, span, .. } = self.next().clone();
        self.at += 1;
        let is_called = self.next().symbol == Symbol::Sign("(") && !self.next().starts_line;
        match symbol {
            Symbol::Number(value) => Ok(self.graph.number(value)),
            Symbol::Name(name) if is_called => self.call(name, &span),
            Symbol::Name(name) => self.value_of(name, &span),
            Symbol::Sign("(") => {
                let inner = self.comparison()?;
                self.close(&span).map(|()| inner)
            }
            Symbol::Sign(_) | Symbol::End => Err(self.fault(&span, "a value is missing here; add a number or a name")),
        }
    }

    fn call(&mut self, name: &str, span: &Range<usize>) -> Result<StepId> {
        if !functions().any(|known| known == name) {
            let cure = match nearest(name, functions()) {
                _ if name.to_lowercase().starts_with("log") || name == "lg" => "write ln or log2".into(),
                Some(meant) => format!("did you mean {meant}?"),
                None if name == "pow" => "write a ^ b".into(),
                None => format!("write * for a product, or one of {}", Vec::from_iter(functions()).join(", ")),
            };
            return Err(self.fault(span, format!("{} is not a function; {cure}", excerpt(name))));
        }
        let opening = self.next().span.clone();
        self.at += 1;
        let mut arguments = vec![self.comparison()?];
        while self.eat(",") {
            arguments.push(self.comparison()?);
        }
        self.close(&opening)?;
        match (name, &arguments[..], UNARY.iter().find(|(known, _)| *known == name)) {
            (_, &[operand], Some(&(_, operation))) => Ok(self.graph.unary(operation, operand)),
            (_, _, Some(_)) => Err(self.fault(span, format!("{name} takes one argument; write decimals as 0.75"))),
            ("if", &[condition, yes, no], _) => Ok(self.graph.add(Step::Choose([condition, yes, no]))),
            ("if", ..) => Err(self.fault(span, "if takes a condition and two values, as in if(tf > 1, 2, 1)")),
            (_, &[a, b], _) => Ok(self.graph.binary(if name == "min" { Operation::Min } else { Operation::Max }, a, b)),
            _ => Err(self.fault(span, format!("{name} takes two arguments, as in {name}(tf, 3)"))),
        }
    }

    fn value_of(&mut self, name: &'a str, span: &Range<usize>) -> Result<StepId> {
        if let Some(known) = self.named.iter_mut().find(|own| own.name == name) {
            known.is_used = true;
            return Ok(known.step);
        }
        let (plain, field) = name.split_once('.').map_or((name, None), |(plain, field)| (plain, Some(field)));
        match (Variable::NAMED.iter().find(|(known, _)| *known == plain), field) {
            (Some(&(_, variable)), None) => Ok(self.graph.add(Step::Variable(variable))),
            (Some(&(_, variable)), Some(field)) if let Some(own) = variable.in_field(self.field(field, span)?) => {
                Ok(self.graph.add(Step::Variable(own)))
            }
            (_, Some(_)) => {
                Err(self.fault(span, "only tf, dl, avgdl, cf and tokens take a field; write a parameter with _"))
            }
            (None, None) if name == "pi" => Ok(self.graph.number(std::f64::consts::PI)),
            (None, None) if functions().any(|known| known == name) => {
                Err(self.fault(span, format!("{name} is a function; put its arguments in brackets")))
            }
            (None, None) if PARTS.contains(&name) => {
                Err(self.fault(span, format!("{name} has no value yet; define it first")))
            }
            (None, None) => {
                let step = self.parameter(name, span, None)?;
                self.named.push(NamedValue { name, span: span.clone(), step, is_used: true });
                Ok(step)
            }
        }
    }

    /// A field is known by its name, by one of its tags, or by its number.
    fn field(&self, name: &str, span: &Range<usize>) -> Result<usize> {
        let by_name = self.fields.iter().position(|field| field.split('|').any(|tag| tag == name.to_uppercase()));
        let by_number = name.parse().ok().filter(|&number| number < self.fields.len());
        by_name.or(by_number).ok_or_else(|| {
            let held = if self.fields.is_empty() { "none".into() } else { self.fields.join(", ") };
            self.fault(span, format!("the index has no field {} (it has {held}); build one that has it", excerpt(name)))
        })
    }

    fn parameter(&mut self, name: &str, span: &Range<usize>, default: Option<f64>) -> Result<StepId> {
        let given = (self.parameters)(name, default).map_err(|problem| self.fault(span, problem))?;
        if let Some(value) = given.or(default) {
            return Ok(self.graph.number(value));
        }
        let defines_it = |pair: &[Lexeme]| pair[0].symbol == Symbol::Name(name) && pair[1].symbol == Symbol::Sign("=");
        if default.is_none() && self.lexemes[..self.at].windows(2).any(defines_it) {
            let cure = "a line that starts with an operator continues the one before, unless that ends with ;";
            return Err(self.fault(span, format!("{} is used in its own value; {cure}", excerpt(name))));
        }
        let known = variable_names().chain(self.named.iter().map(|own| own.name));
        let other = OTHER_NAMES.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, ours)| *ours);
        let name = excerpt(name);
        let cure = match nearest(&name, known).or(other) {
            Some(meant) => format!("did you mean {meant}?"),
            None if let Some((plain, field)) =
                name.split_once('_').filter(|(_, field)| self.field(field, span).is_ok()) =>
            {
                format!("did you mean {plain}.{field}?")
            }
            None => format!("set the control {name}, or write {name} = NUMBER; before its first use"),
        };
        Err(self.fault(span, format!("{name} is not a variable, and as a parameter it has no value; {cure}")))
    }
}
