package shared

// #Label is the name of a namespace, an instance or a volume.
#Label: =~"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$" |
	error("must be at most 63 lower-case letters, digits and inner hyphens")

// #Name is the name of an object.
#Name: =~"^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$" |
	error("must be lower-case letters, digits, and inner hyphens and dots")

// #Host is a DNS name.
#Host: =~"^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$" |
	error("must be a host name in lower case, without scheme, port or path")

// #Port is a TCP or UDP port.
#Port: int & >0 & <65536

// #CIDR is a range of addresses.
#CIDR: =~"^[0-9a-f.:]+/[0-9]{1,3}$" | error("must be a range of addresses such as 10.0.0.0/16")

// #Storage is the size of a volume.
#Storage: =~"^[1-9][0-9]*[GT]i$" | error("must be whole Gi or Ti, such as 10Gi")

// #Image is an image that stays the same from one Pod to the next.
#Image: =~"^[^\\s@]+(:\\w[\\w.-]*|@sha256:[0-9a-f]{64})$" & !~":latest$" |
	error("must be an image with a digest, or a tag other than latest")

// #Size picks what a container gets, from #Resources.
#Size: "small" | "medium" | "large"

// #Env holds environment variables: text, or a key of a Secret in the
// namespace. In text, $(NAME) stands for a variable from a Secret, and $$ for $.
#Env: [string]: string | int | bool | {
	// The Secret's name.
	secret!: string
	// The key in it.
	key!: string
}

// #Mounts holds the project's volumes that a Pod uses, by their names.
#Mounts: [string]: {
	// Where the volume appears.
	path!: =~"^/" | error("must be an absolute path")
	// Whether to refuse writes.
	readOnly: *false | bool
	// Whether Pods on several nodes can mount it, as with SMB, S3 and FSx.
	shared: *false | bool
}

// #Egress holds what a Pod may connect to beyond the apps that list it as a
// caller, by names of your choice. Each has either cidr or namespace.
#Egress: [string]: {
	// Addresses outside the cluster; "0.0.0.0/0" for the internet.
	cidr?: #CIDR
	// A namespace that is not a project's.
	namespace?: #Label
	// The ports. In a namespace they are those of the Pods, not the Service's.
	ports!: [#Port, ...#Port]
	// Their protocol.
	protocol: *"TCP" | "UDP"
}
