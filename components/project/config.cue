// Package project is a team's namespace: who may use it, how much it may take,
// what it may reach, and its volumes.
package project

import (
	"platen.dev/platen"
	"example.com/platform/components/shared"
)

instance: platen.#Instance & {cluster: facts: shared.#Facts}
config: #Config

#Config: {
	// The groups that run the project.
	owners!: [string, ...string] | error("must be a list of at least one group")
	// The ClusterRole that they hold in the namespace.
	ownerRole: *"edit" | string
	// Groups that may look at everything but Secrets.
	viewers: [...string]
	// The quota of CPU and memory: small (4, 8Gi), medium (16, 32Gi) or large (64, 128Gi).
	size: *"small" | "medium" | "large"
	// Entries of the ResourceQuota that add to the size's, or replace them.
	quota: [string]: string
	// The Pod Security level that is enforced. Violations of restricted always warn.
	podSecurity: *"restricted" | "baseline" | "privileged"
	// More labels for the namespace.
	labels: [string]: string

	// An IAM role, made by AWS Controllers for Kubernetes. The ServiceAccount
	// named project has it, and so has every app, job and devbox with role: true.
	role?: {
		// The ARNs of managed policies.
		policies: [...=~"^arn:" | error("must be the ARN of a policy")]
		// The statements of an inline policy, as IAM spells them.
		statements: [...{...}]
	}

	// Volumes, by the name of their claim. Each has at most one of storageClass,
	// smb, s3 and fsx. Default: the cluster's default storage class.
	volumes: [string]: #Volume

	// Ingresses, by name, for what runs in the namespace without being an app,
	// such as a chart.
	ingresses: [string]: {
		shared.#Route

		// The Service to serve. Default: the name of the entry.
		service?: shared.#Label
		// The Service's port.
		port: *80 | shared.#Port
		// The labels of its Pods. Default: app.kubernetes.io/name, with the Service's name.
		pods?: [string]: string
		// The port that the Pods listen on. Default: the controller may reach any.
		targetPort?: shared.#Port
	}
}

#Volume: {
	// The size. For smb, s3 and fsx it limits nothing.
	size!: shared.#Storage
	// The storage class that provisions it.
	storageClass?: shared.#Name
	// Whether Pods on several nodes can mount it. smb, s3 and fsx always allow that.
	"shared": *false | bool
	// A share, mounted by the SMB CSI driver.
	smb?: {
		// The share, as //SERVER/SHARE.
		source!: =~"^//[^/]+/.+" | error("must be //SERVER/SHARE")
		// The Secret in the project's namespace with username and password.
		secret!: string
	}
	// A bucket, mounted by the Mountpoint for Amazon S3 CSI driver. Only the default user may write.
	s3?: {
		// The bucket's name.
		bucket!: =~"^[a-z0-9][a-z0-9.-]+[a-z0-9]$" | error("must be the name of a bucket, without s3://")
		// Its region. Default: the cluster's.
		region?: =~"^[a-z0-9-]+$"
		// The part of the bucket to mount.
		prefix?: =~"^[^/,\\s][^,\\s]*/$" | error("must end in a slash and not start with one")
		// Whether files may be overwritten and deleted, and not only added.
		overwrite: *false | bool
		// Whose access counts: the driver's, or that of the project's role.
		credentials: *"driver" | "role"
	}
	// A file system, mounted by the FSx for Lustre CSI driver.
	fsx?: {
		// The file system's ID.
		id!: =~"^fs-[0-9a-f]+$" | error("must be an ID such as fs-0123456789abcdef0")
		// Its DNS name.
		dnsName!: string
		// Its mount name.
		mountName!: string
	}
	// More mount options, for smb, s3 and fsx.
	mountOptions: [...string]
}

_facts: instance.cluster.facts

// The drivers that each volume names. Without one, a storage class provisions it.
_drivers: {
	for key, volume in config.volumes {
		(key): [for driver in ["smb", "s3", "fsx"] if volume[driver] != _|_ {driver}]
	}
}

// Settings that cannot work together.
if config.role != _|_ && _facts.aws == _|_ {
	_refuse: config: role: error("the cluster has no AWS account\nset its facts: aws: {account, oidcProvider}")
}
for key, route in config.ingresses {
	let reason = (shared.#RouteNeeds & {#facts: _facts, #route: route}).reason
	if reason != "" {
		_refuse: config: ingresses: (key): error(reason)
	}
}
for key, volume in config.volumes {
	let sources = len(_drivers[key]) + len([if volume.storageClass != _|_ {1}])
	if sources > 1 {
		_refuse: config: volumes: (key): error("give only one of storageClass, smb, s3 and fsx")
	}
	if (key & shared.#Label) == _|_ || len(key) > 56 {
		_refuse: config: volumes: (key): error("a volume's name is at most 56 lower-case letters, digits and inner hyphens")
	}
	if len(_drivers[key]) == 0 && len(volume.mountOptions) > 0 {
		_refuse: config: volumes: (key): mountOptions: error("a storage class brings its own mount options")
	}
	if volume.s3 != _|_ if volume.s3.credentials == "role" && config.role == _|_ {
		_refuse: config: volumes: (key): s3: credentials: error("the project has no role\ngive it one with access to the bucket")
	}
}
for key, _ in config.labels if key == shared.#ProjectLabel || key =~ "^pod-security.kubernetes.io/(enforce|warn|audit)$" {
	_refuse: config: labels: (key): error("the project sets this label itself\nfor the Pod Security level, use podSecurity")
}
