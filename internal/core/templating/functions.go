package templating

import (
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"text/template"

	"github.com/go-sprout/sprout/sprigin"
)

// Set is the functions that a template may call.
type Set int

// The sets. Each contains those before it.
const (
	// Repeatable functions give the same result on every replica, at any time.
	Repeatable Set = iota
	// All adds chance, the clock, and the making of keys.
	All
)

type function struct {
	call any
	set  Set
	cost cost
}

var (
	// harmlessBuiltins make nothing larger than they are given, so they need no guard.
	harmlessBuiltins = strings.Fields("and or not eq ne lt le gt ge len index")
	// mutators change their first argument.
	mutators = strings.Fields("set unset merge mustMerge mergeOverwrite mustMergeOverwrite")
)

// allowList names every function and alias, so that a new release of the library adds none unseen.
var allowList = []struct {
	set   Set
	cost  cost
	names string
}{
	{Repeatable, nil, `print println html js urlquery
		hello default empty all any coalesce ternary cat fail
		nospace trim trimPrefix trimSuffix contains hasPrefix hasSuffix trunc substr ellipsis abbrev ellipsisBoth abbrevboth
		toLower lower tolower lowercase toUpper upper toupper uppercase toTitleCase title titlecase untitle capitalize uncapitalize
		toCamelCase toPascalCase camelcase toKebabCase kebab kebabcase toSnakeCase snake snakecase toDotCase toPathCase toConstantCase
		swapCase swapcase initials plural wrap quote squote split splitn splitList regexQuoteMeta
		list tuple append push mustAppend mustPush prepend mustPrepend concat chunk mustChunk uniq mustUniq compact mustCompact
		flatten flattenDepth slice mustSlice has mustHas rest mustRest initial mustInitial first mustFirst last mustLast
		reverse mustReverse sortAlpha strSlice toStrings
		dict get set unset keys values pluck pick omit dig hasKey merge mustMerge mergeOverwrite mustMergeOverwrite
		typeIs typeIsLike typeOf kindIs kindOf hasField deepEqual deepCopy mustDeepCopy
		toBool toInt int atoi toInt64 int64 toUint toUint64 toFloat64 float64 toOctal toDecimal toString toDuration duration
		floor ceil round add addf add1 add1f sub subf mul mulf div divf mod min minf max maxf biggest
		base64Encode b64enc base64Decode b64dec base32Encode b32enc base32Decode b32dec decryptAES
		fromJSON fromJson mustFromJson fromJsonArray toJSON toJson mustToJson toPrettyJSON toPrettyJson mustToPrettyJson
		toRawJSON toRawJson mustToRawJson toYAML toYaml mustToYaml toIndentYAML toToml
		sha1Sum sha1sum sha256Sum sha256sum sha512Sum sha512sum adler32Sum adler32sum md5Sum md5sum deterministicUUID
		pathBase base pathDir dir pathExt ext pathClean clean pathIsAbs isAbs osBase osDir osExt osClean osIsAbs
		semver semverCompare urlParse urlJoin`},
	{Repeatable, product, `join wrapWith trimAll trimall without mustWithout escape unescape`},
	{Repeatable, parsing, "fromYAML fromYaml mustFromYaml fromYamlArray"},
	{Repeatable, matching, `regexFind mustRegexFind regexFindAll mustRegexFindAll regexMatch mustRegexMatch regexSplit mustRegexSplit
		regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral
		regexFindGroups regexFindAllGroups regexFindNamed regexFindAllNamed`},
	{Repeatable, formatting, "printf"},
	{Repeatable, repetition, "repeat"},
	{Repeatable, indentation, "indent nindent"},
	{Repeatable, replacement, "replace"},
	{Repeatable, items, "until"},
	{Repeatable, steppedRange, "untilStep"},
	{Repeatable, sequence, "seq"},
	{Repeatable, nesting, "fromToml"},

	{All, nil, `now date dateAgo ago dateInZone date_in_zone dateModify date_modify mustDateModify must_date_modify
		htmlDate htmlDateInZone durationRound unixEpoch toDate mustToDate toLocalDate
		randInt shuffle uuidv4 encryptAES buildCustomCert generateAgeKey generateAgePQKey`},
	{All, items, "randAlpha randAlphaNum randAscii randNumeric randBytes"},
	{All, slow, `bcrypt htpasswd derivePassword genPrivateKey genCA genCAWithKey
		genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`},
}

var library = sync.OnceValue(func() map[string]function {
	// The library would log each use of an older name.
	available := sprigin.FuncMapWith(sprigin.WithLogger(slog.New(slog.DiscardHandler)))
	maps.Copy(available, template.FuncMap{
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		"keys": sortedKeys, "values": sortedValues,
		"merge": merging(false), "mustMerge": merging(false), "mergeOverwrite": merging(true), "mustMergeOverwrite": merging(true),
		"toToml": toToml, "fromToml": fromToml, "fromYamlArray": fromYAMLArray, "fromJsonArray": fromJSONArray,
		"deterministicUUID": deterministicUUID, "generateAgeKey": generateAgeKey, "generateAgePQKey": generateAgePQKey,
	})
	allowed := map[string]function{}
	for _, row := range allowList {
		for name := range strings.FieldsSeq(row.names) {
			allowed[name] = function{call: available[name], set: row.set, cost: row.cost}
		}
	}
	return allowed
})
